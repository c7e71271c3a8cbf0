"""The LSTM cell with its backward pass written out, for CPUs.

torch's CPU ``tanh`` takes several times as long as its ``sigmoid``, so tanh(x) is computed as
2·sigmoid(2x) − 1. The cell state stays in fp32 whatever the gates' type.
"""

from typing import Any

import torch
from torch import Tensor

from simulwait.core.tensors import at_least_fp32

_sigmoid_backward = torch.ops.aten.sigmoid_backward
_tanh_backward = torch.ops.aten.tanh_backward


def tanh(x: Tensor) -> Tensor:
    """The hyperbolic tangent, computed from the sigmoid, which is faster on a CPU."""
    return (x + x).sigmoid_().mul_(2).sub_(1)


def forward_(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The new h, c and tanh(c). The gates are squashed in place."""
    i, f, g, o = gates.chunk(4, dim=1)
    g.mul_(2)
    gates.sigmoid_()
    g.mul_(2).sub_(1)
    c = (f * c).addcmul_(i, g)
    tanh_c = tanh(c)
    return o * tanh_c, c, tanh_c


class LstmCell(torch.autograd.Function):
    """One LSTM step: the new hidden and cell states, from the gates and the last cell state."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        squashed = gates.to(torch.promote_types(gates.dtype, torch.float32), copy=True)
        h, c, tanh_c = forward_(squashed, before)
        ctx.save_for_backward(squashed, tanh_c, before)
        return h.to(gates.dtype), c

    @staticmethod
    def backward(ctx: Any, grad_h: Tensor, grad_c: Tensor) -> tuple[Tensor, Tensor]:
        squashed, tanh_c, before = ctx.saved_tensors
        i, f, g, o = squashed.chunk(4, dim=1)
        dtype, grad_h = grad_h.dtype, at_least_fp32(grad_h)
        grad_c = _tanh_backward(grad_h * o, tanh_c).add_(grad_c)
        grad_gates = [
            _sigmoid_backward(grad_c * g, i),
            _sigmoid_backward(grad_c * before, f),
            _tanh_backward(grad_c * i, g),
            _sigmoid_backward(grad_h * tanh_c, o),
        ]
        return torch.cat(grad_gates, dim=1).to(dtype), grad_c.mul_(f)


class Tanh(torch.autograd.Function):
    """The faster ``tanh`` with its gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y = tanh(at_least_fp32(x)).to(x.dtype)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return _tanh_backward(grad, *ctx.saved_tensors)


def cuda_cell(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The single, differentiable kernel behind ``nn.LSTMCell`` on a GPU. As on a CPU, the cell
    state stays in fp32."""
    wide = at_least_fp32(gates)
    with torch.autocast("cuda", enabled=False):
        h, c, _ = torch.ops.aten._thnn_fused_lstm_cell(
            wide, torch.zeros_like(wide), c.type_as(wide)
        )
    return h.to(gates.dtype), c
