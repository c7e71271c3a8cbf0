"""Products with a matrix that is used many times, and so is worth rearranging once.

On a CPU these go to oneDNN, by the operators that ``torch.compile`` emits. torch's default for
fp32 is MKL, which rearranges the matrix at every call and leaves AVX-512 unused on AMD.
"""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn import functional

Product = Callable[[Tensor], Tensor]

_TYPICAL_ROWS = 64


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulation is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _suits_onednn(x: Tensor) -> bool:
    if not (x.is_cpu and torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()):
        return False
    return x.dtype == torch.float32 or (x.dtype == torch.bfloat16 and has_bf16(x.device))


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def packed(weight: Tensor, bias: Tensor | None = None) -> Product:
    """``x -> x @ weight.T + bias``, without gradients."""
    if not _suits_onednn(weight):
        return partial(functional.linear, weight=weight, bias=bias)
    weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    return partial(_onednn, weight=weight, bias=bias)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """``a @ b`` for two large matrices that are used once, without gradients."""
    if a.dtype == torch.float32 and _suits_onednn(a):
        return _onednn(a, b.t(), None)
    return a @ b


def int8(weight: Tensor, bias: Tensor | None = None) -> Product:
    """``packed`` with 8-bit factors. Each row of either has its own scale, so that a sentence's
    result does not depend on its batch."""
    integers, scales = _quantise(weight)
    integers, scales = integers.t(), scales.t()

    def product(x: Tensor) -> Tensor:
        x, scale = _quantise(x)
        y = torch._int_mm(x, integers) * scales
        return y.mul_(scale) if bias is None else torch.addcmul(bias, y, scale)

    return product


def _quantise(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-20).div_(127)
    return (rows / scales).round_().to(torch.int8), scales
