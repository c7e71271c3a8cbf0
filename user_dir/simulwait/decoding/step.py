"""One step of simultaneous decoding. The batched and the streaming driver both repeat it."""

from typing import NamedTuple

import torch
from torch import Tensor

from simulwait.backbones.base import Backbone, State, select
from simulwait.policies.base import LENGTH_EXTRA, LENGTH_RATIO, Policy
from simulwait.symbols import EOS


class LengthLimit(NamedTuple):
    """A translation is cut off at ``ratio`` · I + ``extra`` pieces."""

    ratio: float = LENGTH_RATIO
    extra: int = LENGTH_EXTRA

    def reached(self, written: Tensor, positions: Tensor) -> Tensor:
        return written >= self.ratio * (positions - 1) + self.extra


class Cursor(NamedTuple):
    """Where each sentence of a batch stands."""

    previous: Tensor  # [B], the token to feed
    steps: Tensor  # [B]
    written: Tensor  # [B]
    state: State

    @classmethod
    def start(cls, backbone: Backbone, memory: Tensor) -> "Cursor":
        zero = torch.zeros(len(memory), dtype=torch.long, device=memory.device)
        return cls(zero + EOS, zero, zero, backbone.start(memory))

    def select(self, rows: Tensor) -> "Cursor":
        return Cursor(
            self.previous[rows], self.steps[rows], self.written[rows], select(self.state, rows)
        )


class Move(NamedTuple):
    """What one step did for each sentence. Writing ``</s>`` ends a sentence."""

    token: Tensor  # [B]
    write: Tensor  # [B]
    visible: Tensor  # [B], source positions seen, the source's </s> among them
    logits: Tensor  # [B, V]


def step(
    backbone: Backbone,
    policy: Policy,
    cursor: Cursor,
    memory: Tensor,
    positions: Tensor,
    limit: LengthLimit,
) -> tuple[Move, Cursor]:
    """``positions`` [B] is I + 1. It acts only once it has been reached, so a stream that does
    not know it yet passes any larger number."""
    visible = torch.minimum(policy.wanted(cursor.steps, cursor.written), positions)
    ended = visible == positions
    scores = backbone.score(cursor.previous, cursor.state, memory, visible)
    token, write = policy.choose(scores, cursor.previous, ended)
    token = token.masked_fill(ended & limit.reached(cursor.written, positions), EOS)
    after = Cursor(token, cursor.steps + 1, cursor.written + write, scores.state)
    return Move(token, write, visible, scores.logits), after
