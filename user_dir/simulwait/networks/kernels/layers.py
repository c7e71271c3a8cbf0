"""A stack of LSTM layers that takes one position at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor

from simulwait.networks.backbone import State
from simulwait.networks.kernels import Kernels
from simulwait.text.symbols import WAIT


class LstmLayers:
    """A stack of LSTM layers over embedded tokens, a position at a time."""

    def __init__(
        self, kernels: Kernels, table: Tensor, gates: Sequence[tuple[Tensor, ...]], dropout: float
    ) -> None:
        (weight, bias), *upper = gates
        self._kernels, self._dropout = kernels, dropout
        self._first = kernels.embedded_linear(table, weight, bias, dropout)
        self._upper = [kernels.linear(*layer) for layer in upper]

    def step(self, tokens: Tensor, state: State, *fed: Tensor) -> State:
        """(h, c, h, c, ...) before and after. ``fed`` is further input to the first layer."""
        kernels = self._kernels
        after: State = kernels.cell(self._first(tokens, *fed, state[0]), state[1])
        for gates, h, c in zip(self._upper, state[2::2], state[3::2], strict=True):
            below = kernels.dropout(after[-2], self._dropout)
            after += kernels.cell(gates(torch.cat([below, h], dim=1)), c)
        return after

    def step_unless_waiting(self, tokens: Tensor, state: State, *fed: Tensor) -> State:
        """A sentence that is fed ``<wait>`` keeps its state."""
        moving = tokens != WAIT
        count = int(moving.sum()) if tokens.is_cpu else None  # a GPU is not asked
        after = state if count == 0 else self.step(tokens, state, *fed)
        if count in (0, len(tokens)):
            return after
        return tuple(torch.where(moving[:, None], a, b) for a, b in zip(after, state, strict=True))
