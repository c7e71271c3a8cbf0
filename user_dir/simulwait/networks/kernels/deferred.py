"""Operations that a loop repeats with one shared operand, whose gradient is taken once.

Autograd builds a full-size gradient for a weight at every step, and adds them up. Here each
step's backward pass only notes its input and its output's gradient. When all steps are through,
one large product gives the weight's gradient.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor

from simulwait.networks.kernels import attend
from simulwait.networks.kernels.products import Product, packed, weight_gradient

Tensors = tuple[Tensor, ...]


class Repeated(ABC):
    """One repeated operation, for the length of one batch."""

    def __init__(self) -> None:
        self.notes: list[Tensors] = []

    @abstractmethod
    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensors]:
        """The output, and what ``backward`` needs."""

    @abstractmethod
    def backward(self, grad: Tensor, *saved: Tensor) -> tuple[Tensor | None, Tensors]:
        """The first input's gradient, and a note for ``settle``."""

    @abstractmethod
    def settle(self, notes: list[Tensors]) -> Tensors:
        """The shared operands' gradients."""

    def bind(self, *shared: Tensor) -> Callable[..., Tensor]:
        # Autograd takes the newest node first, so a late ticket frees the notes early.
        ticket = cache(partial(_Settle.apply, self, *shared))
        return lambda *inputs: _Use.apply(self, ticket(), *inputs)


class _Settle(torch.autograd.Function):
    """Hands out a ticket that every use takes as an input, so that autograd comes here last."""

    @staticmethod
    def forward(ctx: Any, operation: Repeated, *shared: Tensor) -> Tensor:
        ctx.operation = operation
        return shared[0].new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        notes, ctx.operation.notes = ctx.operation.notes, []
        return None, *ctx.operation.settle(notes)


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: Repeated, ticket: Tensor, *inputs: Tensor) -> Tensor:
        output, saved = operation.forward(*inputs)
        ctx.operation, ctx.unused = operation, (None,) * (len(inputs) - 1)
        ctx.save_for_backward(*saved)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_input, note = ctx.operation.backward(grad, *ctx.saved_tensors)
        ctx.operation.notes.append(note)
        return None, None, grad_input, *ctx.unused


def _joined(notes: list[Tensors]) -> Tensors:
    joined = notes[0] if len(notes) == 1 else tuple(map(torch.cat, zip(*notes, strict=True)))
    notes.clear()
    return joined


class Lookup(Repeated):
    """An embedding lookup that a loop repeats with one table."""

    def __init__(self, table: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.table, self.dtype = table.detach(), dtype

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensors]:
        return self.table.index_select(0, inputs[0]).to(self.dtype), inputs

    def backward(self, grad: Tensor, *saved: Tensor) -> tuple[None, Tensors]:
        return None, (grad, *saved)

    def settle(self, notes: list[Tensors]) -> Tensors:
        grad, ids = _joined(notes)
        return (torch.zeros_like(self.table).index_add_(0, ids, grad.to(self.table.dtype)),)


class Linear(Repeated):
    """A linear layer that a loop repeats with one weight."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = weight.detach().to(dtype)
        self.bias = None if bias is None else bias.detach().to(dtype)

    def bind(self, *shared: Tensor) -> Callable[..., Tensor]:
        # The graph keeps this object. The packed weight is freed earlier, with the forward loop.
        use, product = super().bind(*shared), packed(self.weight, self.bias)
        return lambda x: use(x, product)

    @cached_property
    def _transposed(self) -> Product:
        return packed(self.weight.t())

    def forward(self, *inputs: Any) -> tuple[Tensor, Tensors]:
        x, product = inputs[0].to(self.weight.dtype), inputs[1]
        return product(x), (x,)

    def backward(self, grad: Tensor, *saved: Tensor) -> tuple[Tensor, Tensors]:
        return self._transposed(grad.contiguous()), (grad, *saved)

    def settle(self, notes: list[Tensors]) -> Tensors:
        vars(self).pop("_transposed", None)
        grad, x = _joined(notes)
        grad_weight = weight_gradient(grad, x)
        return (grad_weight,) if self.bias is None else (grad_weight, grad.sum(dim=0))


class Attention(Repeated):
    """The shared operand is the memory [B, S, H]. A step may use only its first rows."""

    def __init__(self, memory: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        # These products are tiny, and a CPU's bf16 routines take long to start.
        inner = torch.promote_types(dtype, torch.float32) if memory.is_cpu else dtype
        self.memory, self.dtype = memory.detach().to(inner).contiguous(), dtype

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensors]:
        query, unread = inputs[0].to(self.memory.dtype), inputs[1]
        with torch.autocast("cpu", enabled=False):
            context, weights = attend(self.memory[: len(query)], query, unread)
        return context.to(self.dtype), (query, weights.to(query.dtype))

    def backward(self, grad: Tensor, *saved: Tensor) -> tuple[Tensor, Tensors]:
        query, weights = saved
        memory, grad = self.memory[: len(query)], grad.to(query.dtype)
        grad_weights = torch.bmm(grad.unsqueeze(1), memory.transpose(1, 2)).squeeze(1)
        grad_scores = weights * (grad_weights - (grad_weights * weights).sum(dim=1, keepdim=True))
        grad_query = torch.bmm(grad_scores.unsqueeze(1), memory).squeeze(1)
        return grad_query, (weights, grad, grad_scores, query)

    def settle(self, notes: list[Tensors]) -> Tensors:
        # The memory is values and keys, so its gradient is Σ weights ⊗ grad + grad_scores ⊗ query.
        pad = torch.nn.utils.rnn.pad_sequence
        left = pad([part for note in notes for part in note[0::2]], batch_first=True)  # [2T, B, S]
        right = pad([part for note in notes for part in note[1::2]], batch_first=True)  # [2T, B, H]
        return (torch.bmm(left.permute(1, 2, 0), right.transpose(0, 1)),)
