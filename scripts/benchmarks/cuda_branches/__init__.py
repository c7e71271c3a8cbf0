"""A ``--user-dir`` under which simulwait takes its CUDA branches on a CPU.

Tensors tell our own code that they are on a GPU. The fused LSTM cell gets CPU kernels, and
``nn.LSTM`` refuses what cuDNN refuses. Distributed training spawns two workers, as with two GPUs.
Autocast, graph capture and a tensor on the wrong device are not covered.

If SIMULWAIT_COUNT names a file, it gets the number of times that the host would wait for a GPU.
"""

import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import torch
from fairseq.models import distributed_fairseq_model
from fairseq.trainer import Trainer
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

import simulwait.user_dir

_OURS = str(Path(simulwait.__file__).parent)


def _is_asked_by_us() -> bool:
    return sys._getframe(2).f_code.co_filename.startswith(_OURS)


def _cell(inputs: Tensor, hidden: Tensor, c: Tensor, *biases: Tensor | None) -> tuple[Tensor, ...]:
    i, f, g, o = sum((b for b in biases if b is not None), inputs + hidden).chunk(4, dim=1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    after = f * c + i * g
    return o * after.tanh(), after, torch.cat([i, f, g, o], dim=1)


def _cell_backward(
    of_h: Tensor | None, of_c: Tensor | None, c: Tensor, after: Tensor, gates: Tensor, bias: bool
) -> tuple[Tensor | None, ...]:
    i, f, g, o = gates.chunk(4, dim=1)
    of_h, of_c = (torch.zeros_like(c) if grad is None else grad for grad in (of_h, of_c))
    of_c = of_c + of_h * o * (1 - after.tanh().square())
    parts = of_c * g * i * (1 - i), of_c * c * f * (1 - f), of_c * i * (1 - g.square())
    of_gates = torch.cat([*parts, of_h * after.tanh() * o * (1 - o)], dim=1)
    return of_gates, of_c * f, of_gates.sum(dim=0) if bias else None


def _refuse_backward(gradient: Tensor) -> None:
    raise RuntimeError("cudnn RNN backward can only be called in training mode")


def _cudnn_lstm(forward: Callable[..., Any]) -> Callable[..., Any]:
    def checked(layer: nn.LSTM, x: Tensor, state: tuple[Tensor, Tensor] | None = None) -> Any:
        if state and not all(part.is_contiguous() for part in state):
            raise RuntimeError("rnn: hx is not contiguous")
        output, after = forward(layer, x, state)
        if output.requires_grad and not layer.training:
            output.register_hook(_refuse_backward)
        return output, after

    return checked


def _device_count() -> int:
    """fairseq spawns a worker for each GPU."""
    return 2 if sys._getframe(1).f_code.co_name == "call_main" else 0


def _data_parallel(device_ids: list[int], output_device: int, **others: Any) -> nn.Module:
    return nn.parallel.DistributedDataParallel(**others)


class _Synchronisations(TorchDispatchMode):
    """Counts the operations whose result, or whose result's size, the host must know."""

    count = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.overloadpacket.__name__
        is_masked = name in ("index", "index_put", "index_put_") and any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        waits = name in ("_local_scalar_dense", "nonzero", "masked_select", "_unique2", "equal")
        _Synchronisations.count += waits or is_masked
        return op(*args, **(kwargs or {}))


def _counted(method: Callable[..., Any], path: Path) -> Callable[..., Any]:
    def counting(copy: Callable[..., Any]) -> Callable[..., Any]:
        def counted_copy(tensor: Tensor) -> Any:
            _Synchronisations.count += 1
            return copy(tensor)

        return counted_copy

    @wraps(method)
    def run(*args: Any, **kwargs: Any) -> Any:
        copies = Tensor.tolist, Tensor.cpu
        Tensor.tolist, Tensor.cpu = map(counting, copies)
        try:
            with _Synchronisations():
                return method(*args, **kwargs)
        finally:
            Tensor.tolist, Tensor.cpu = copies
            path.write_text(str(_Synchronisations.count))

    return run


Tensor.is_cuda = property(lambda tensor: _is_asked_by_us())
Tensor.is_cpu = property(lambda tensor: not _is_asked_by_us())
nn.LSTM.forward = _cudnn_lstm(nn.LSTM.forward)
torch.cuda.device_count = _device_count
distributed_fairseq_model.DistributedDataParallel = _data_parallel
_kernels = torch.library.Library("aten", "IMPL")
_kernels.impl("_thnn_fused_lstm_cell", _cell, "CPU")
_kernels.impl("_thnn_fused_lstm_cell_backward_impl", _cell_backward, "CPU")
if "SIMULWAIT_COUNT" in os.environ:
    for _name in "train_step", "valid_step", "begin_valid_epoch":
        setattr(
            Trainer, _name, _counted(getattr(Trainer, _name), Path(os.environ["SIMULWAIT_COUNT"]))
        )
