"""The tuned kernels for one training batch."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn

from simulwait.networks.kernels import Kernels, cell, deferred, joined_gates

_RANDOM_BITS = 16


class TrainingKernels(Kernels):
    """Computes in autocast's type where autocast is on, and otherwise in that of ``weight``."""

    def __init__(self, weight: Tensor) -> None:
        kind = weight.device.type
        mixed = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        self.dtype = torch.get_autocast_dtype(kind) if mixed else weight.dtype

    def lookup(self, table: Tensor) -> Callable[[Tensor], Tensor]:
        return deferred.Lookup(table, self.dtype).bind(table)

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
        shared = (weight,) if bias is None else (weight, bias)
        return deferred.Linear(weight, bias, self.dtype).bind(*shared)

    def attention(self, memory: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        return deferred.Attention(memory, self.dtype).bind(memory)

    def cell(self, gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        return cell.cuda_cell(gates, c) if gates.is_cuda else cell.LstmCell.apply(gates, c)

    def sequence(self, layer: nn.Module, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return super().sequence(layer, x)  # cuDNN
        gates, outputs = self.linear(*joined_gates(layer)), []
        h = c = x.new_zeros(len(x), cast(nn.LSTM, layer).hidden_size, dtype=self.dtype)
        for position in x.to(self.dtype).unbind(dim=1):
            h, c = self.cell(gates(torch.cat([position, h], dim=1)), c)
            outputs.append(h)
        return torch.stack(outputs, dim=1)

    def tanh(self, x: Tensor) -> Tensor:
        return cell.Tanh.apply(x) if x.is_cpu else x.tanh()

    def dropout(self, x: Tensor, p: float) -> Tensor:
        return quick_dropout(x, p)


def quick_dropout(x: Tensor, p: float) -> Tensor:
    """On a CPU, torch spends a 64-bit random number on each element; this spends 16 bits."""
    if not (p and x.is_cpu):
        return Kernels().dropout(x, p)
    words = torch.empty(-(-x.numel() * _RANDOM_BITS // 64), dtype=torch.int64)
    draws = words.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
    # Arithmetic, because comparisons that give booleans are not vectorised.
    keep = draws.float().add_(round((0.5 - p) * 2**_RANDOM_BITS) + 1).clamp_(0, 1)
    return (x * keep.div_(1 - p)).to(x.dtype)
