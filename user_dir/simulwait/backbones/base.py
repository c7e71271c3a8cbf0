"""What the decoders need from a backbone."""

from typing import NamedTuple, Protocol

from torch import Tensor

# Every tensor of a state has the batch first, so that decoders can drop and reorder sentences.
State = tuple[Tensor, ...]


class Cell(NamedTuple):
    """A place in the lattice of read/write paths, as a multipath translator sees it."""

    read: Tensor  # source positions
    written: Tensor  # target pieces
    features: Tensor  # with one more dimension


class Scores(NamedTuple):
    logits: Tensor  # [B, V], fp32; the caller may overwrite them
    state: State  # after this step
    cell: Cell | None = None


class Backbone(Protocol):
    """A model made ready for decoding. It holds no sentence, so streams can share it."""

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        """Read ``tokens`` [B, S] after those in ``state``; return their memory [B, S, D]."""

    def start(self, memory: Tensor) -> State:
        """The state before the first step, which is fed ``</s>``. ``memory`` is not read."""

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        """Score the token after ``previous`` [B], seeing ``visible`` [B] source positions."""


def select(state: State, rows: Tensor | slice) -> State:
    if isinstance(rows, slice):
        return tuple(part[rows] for part in state)
    return tuple(part.index_select(0, rows) for part in state)  # much quicker than part[rows]
