"""How a backbone's arithmetic is carried out.

``Kernels`` is the plain way: stock torch operations and stock autograd. Its subclasses in
``training`` and ``inference`` are faster, and are tested against it.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Prefixes(NamedTuple):
    """N source prefixes that end at one position."""

    last: Tensor  # [N], the token
    parent: Tensor | slice  # [N], among those of the position before
    of_row: Tensor | slice  # [B]


class Kernels:
    """The operations of a backbone in stock torch. Subclasses do the same work faster."""

    def lookup(self, table: Tensor) -> Callable[[Tensor], Tensor]:
        return partial(functional.embedding, weight=table)

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
        return partial(functional.linear, weight=weight, bias=bias)

    def affine(self, layer: nn.Linear, x: Tensor) -> Tensor:
        """``layer(x)``, for one large ``x`` of any shape."""
        return self.linear(layer.weight, layer.bias)(x.flatten(0, -2)).unflatten(0, x.shape[:-1])

    def attention(self, memory: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        """(query [N, H], unread [N, S]) -> context, over the first N rows of ``memory``."""
        return lambda query, unread: attend(memory[: len(query)], query, unread)[0]

    def cell(self, gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        """An LSTM's new (h, c), from its gates [B, 4H] in torch's order."""
        i, f, g, o = gates.chunk(4, dim=1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * c.tanh(), c

    def sequence(self, layer: nn.Module, x: Tensor) -> Tensor:
        """One ``nn.LSTM`` layer over a whole batch [B, S, E]."""
        return run_lstm(layer, x)[0]

    def embedded_linear(
        self, table: Tensor, weight: Tensor, bias: Tensor, dropout: float = 0.0
    ) -> Callable[..., Tensor]:
        """(tokens, *others) -> ``linear`` over [the tokens' embeddings; others]."""
        lookup, linear = self.lookup(table), self.linear(weight, bias)
        return lambda tokens, *others: linear(
            torch.cat([self.dropout(lookup(tokens), dropout), *others], dim=1)
        )

    def distinct_prefixes(self, tokens: Tensor) -> list[Prefixes]:
        """What an encoder has to compute at each position of whole sources [B, S]."""
        return every_prefix(tokens)

    def tanh(self, x: Tensor) -> Tensor:
        return x.tanh()

    def dropout(self, x: Tensor, p: float) -> Tensor:
        return functional.dropout(x, p) if p else x


def run_lstm(layer: nn.Module, x: Tensor, state: tuple[Tensor, Tensor] | None = None) -> Any:
    """``layer(x, state)``, without three surprises of cuDNN.

    Autocast runs it in fp16 even when bf16 is asked for, and then nothing scales the loss. And by
    default it multiplies in TF32, whose rounding lets a batch decode otherwise than a stream. It
    also refuses a backward pass in eval mode. Our layers have no dropout, so both modes are alike.
    """
    if not x.is_cuda:
        return layer(x, state)
    cudnn = torch.backends.cudnn
    bf16 = torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda") == torch.bfloat16
    with ExitStack() as stack:
        if bf16:
            stack.enter_context(torch.autocast("cuda", enabled=False))
            x = x.to(next(layer.parameters()).dtype)
        if not layer.training:
            stack.enter_context(cudnn.flags(cudnn.enabled, cudnn.benchmark, allow_tf32=False))
        if not layer.training and torch.is_grad_enabled():
            stack.callback(layer.train().eval)
        return layer(x, state)


def every_prefix(tokens: Tensor) -> list[Prefixes]:
    """The prefixes of a batch at each position, with none shared between its rows."""
    return [Prefixes(column, slice(None), slice(None)) for column in tokens.unbind(dim=1)]


def joined_gates(layer: nn.Module) -> tuple[Tensor, Tensor]:
    """An ``nn.LSTM`` layer's two products as one weight and bias, over [input; last output]."""
    w_input, w_hidden, b_input, b_hidden = layer.parameters()
    return torch.cat([w_input, w_hidden], dim=1), b_input + b_hidden


def attend(memory: Tensor, query: Tensor, unread: Tensor) -> tuple[Tensor, Tensor]:
    """Dot attention: the context [B, H] and the weights [B, S]."""
    scores = torch.bmm(query.unsqueeze(1), memory.transpose(1, 2))
    weights = scores.masked_fill(unread.unsqueeze(1), -torch.inf).softmax(dim=2)
    return torch.bmm(weights.to(memory.dtype), memory).squeeze(1), weights.squeeze(1)
