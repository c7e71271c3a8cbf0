"""Products with a matrix that is used many times, by the quickest routine for the hardware.

torch's default for fp32 on a CPU is MKL, which leaves AVX-512 unused on AMD. There, and for bf16,
they go to oneDNN, by the operators that ``torch.compile`` emits.

oneDNN compiles and keeps a routine for each shape that it meets. With new shapes in every batch,
that took a quarter of the time and gigabytes of memory, so it is given rows in a few fixed counts.
"""

from collections.abc import Callable
from functools import partial, reduce

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.networks.kernels.hardware import has_bf16, is_amd_with_avx512

Product = Callable[[Tensor], Tensor]

_TYPICAL_ROWS = 64
_SMALL_MATRIX = 2**18  # numbers; for one row, oneDNN takes longer to find its routine than it saves
_UNPADDED_ROWS, _ROW_STEP, _ROW_BLOCK = 4, 16, 128
_SUM_STEP, _SUM_BLOCK, _BF16_SUM_BLOCK = 128, 256, 1024  # rows that a weight's gradient sums over


def _suits_onednn(x: Tensor) -> bool:
    if not (x.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if x.dtype == torch.bfloat16:
        return has_bf16(x.device)
    return x.dtype == torch.float32 and is_amd_with_avx512()


def _suits_fbgemm(weight: Tensor) -> bool:
    on_x86 = weight.is_cpu and torch.backends.quantized.engine in ("x86", "fbgemm")
    return on_x86 and weight.dtype == torch.float32


def _padded(x: Tensor, step: int) -> Tensor:
    extra = -len(x) % step
    return functional.pad(x, (0, 0, 0, extra)) if extra else x


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _in_blocks(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if len(x) <= _UNPADDED_ROWS:
        return _onednn(x, weight, bias)
    if len(x) <= _ROW_BLOCK:
        return _onednn(_padded(x, _ROW_STEP), weight, bias)[: len(x)]
    whole = x.new_empty(len(x), weight.size(0))
    for block, place in zip(x.split(_ROW_BLOCK), whole.split(_ROW_BLOCK), strict=True):
        place.copy_(_in_blocks(block, weight, bias))
    return whole


def packed(weight: Tensor, bias: Tensor | None = None, lasting: bool = False) -> Product:
    """``x -> x @ weight.T + bias``, without gradients.

    A ``lasting`` matrix outlives the batch, and is worth transposing: MKL then multiplies it by a
    single row twice as fast. If 16 bits hold it exactly, as after ``export --half``, FBGEMM reads
    it in that form and still computes in fp32.
    """
    if lasting and _suits_fbgemm(weight) and torch.equal(weight, weight.half().float()):
        halves = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), bias)
        multiply = torch.ops.quantized.linear_dynamic_fp16.default
        return lambda x: multiply(x, halves)
    if lasting and weight.is_cpu and weight.dtype == torch.float32:
        plain = partial(functional.linear, weight=weight.t().contiguous().t(), bias=bias)
        if not _suits_onednn(weight):
            return plain
        if weight.numel() <= _SMALL_MATRIX:
            blocked = packed(weight, bias)
            return lambda x: plain(x) if len(x) == 1 else blocked(x)
    if _suits_onednn(weight):
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        return partial(_in_blocks, weight=weight, bias=bias)
    return partial(functional.linear, weight=weight, bias=bias)


def weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """``grad.T @ x``, for many rows of each."""
    if not _suits_onednn(grad):
        return grad.t() @ x
    if grad.dtype == torch.bfloat16:
        # torch's own bf16 product is oneDNN's, and reads a transposed factor without copying it.
        blocks = zip(grad.split(_BF16_SUM_BLOCK), x.split(_BF16_SUM_BLOCK), strict=True)
        products = (_padded(a, _SUM_STEP).t() @ _padded(b, _SUM_STEP) for a, b in blocks)
        return reduce(Tensor.add_, products)
    blocks = zip(grad.split(_SUM_BLOCK), x.split(_SUM_BLOCK), strict=True)
    factors = ((_padded(a, _SUM_STEP).t(), _padded(b, _SUM_STEP).t()) for a, b in blocks)
    total = _onednn(*next(factors))
    for a, b in factors:
        total = torch.ops.mkldnn._linear_pointwise.binary(a, total, b, None, "add")
    return total
