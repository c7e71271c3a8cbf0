"""A backbone: one of our networks, as tensors in and tensors out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

# Every tensor of a state has the batch first, so that decoders can drop and reorder sentences.
State = tuple[Tensor, ...]


class Cell(NamedTuple):
    """A place in the lattice of read/write paths, as a multipath translator sees it."""

    read: Tensor  # source positions
    written: Tensor  # target pieces
    features: Tensor  # with one more dimension


class Scores(NamedTuple):
    """As ``Prediction``, with the state after this step."""

    logits: Tensor
    state: State
    features: Tensor
    attention: Callable[[], Tensor]
    wait: Callable[[float, list[int] | slice], Tensor] | None = None


class Backbone(Protocol):
    """A model made ready for decoding. It holds no sentence, so streams can share it."""

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        """Read ``tokens`` [B, S] after those in ``state``; return their memory [B, S, D]."""

    def start(self, memory: Tensor) -> State:
        """The state before the first step, which is fed ``</s>``. ``memory`` is not read."""

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        """Score the token after ``previous`` [B], seeing ``visible`` [B] source positions.

        Where ``previous`` is ``<wait>``, the target prefix is that of the step before.
        """


class CellModel(ABC):
    """A network whose scores depend on the two prefixes alone, and not on the path to them.

    The losses that sum or sample over paths work on any such network.
    """

    output: nn.Linear  # the layer that gives the logits

    @abstractmethod
    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        """As ``Backbone.encode``. The memory's first D columns are the encoder's output."""

    @abstractmethod
    def prefixes(self, tokens: Tensor) -> Tensor:
        """The target fed so far [B, J] -> a vector for each of its prefixes [B, J, D]."""

    @abstractmethod
    def extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        """``prefixes`` for one more token [B] -> [B, D]. The first state is empty.

        A sentence that is not ``moving`` goes on as if it had not been given its token.
        """

    @abstractmethod
    def join(self, prefixes: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """For each prefix [B, N, D] with so many positions ``visible`` [B, N]: the input of
        ``output``, and the encoder's output at the last of those positions."""


def select(state: State, rows: Tensor | slice) -> State:
    """The state of some rows of a batch."""
    if isinstance(rows, slice):
        return tuple(part[rows] for part in state)
    return tuple(part.index_select(0, rows) for part in state)  # much quicker than part[rows]


def batched(states: Sequence[State]) -> State:
    """Single sentences' states as one batch. Those that grow along their second dimension are
    padded in front with zeros, to which a backbone that shares its steps must be blind."""
    if len(states) == 1:
        return states[0]
    return tuple(
        torch.cat(parts)
        if len({part.shape for part in parts}) == 1
        else pad_sequence([part[0] for part in parts], batch_first=True, padding_side="left")
        for parts in zip(*states, strict=True)
    )


def unbatched(after: State, before: Sequence[State]) -> list[State]:
    """Each sentence's own, without the padding, of a state that came from ``batched(before)``."""
    if len(before) == 1:
        return [after]
    columns = [list(part.split(1)) for part in after]
    for column, parts in zip(columns, zip(*before, strict=True), strict=False):
        if parts[0].dim() > 1:
            longest = max(part.size(1) for part in parts)
            for n, part in enumerate(parts):
                column[n] = column[n][:, longest - part.size(1) :]
    return list(zip(*columns, strict=True))
