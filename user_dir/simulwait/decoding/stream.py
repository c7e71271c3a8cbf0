"""The streaming driver: sentences whose sources arrive piece by piece.

Each piece is encoded once, and each step is taken as soon as its source is there. A step's time
goes into reading the weights, so streams that have the same work to do share it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from simulwait.backbones.base import Backbone, State, joined, parted
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.step import Cursor, LengthLimit, step
from simulwait.policies.base import Policy
from simulwait.policies.waitk import ENDLESS
from simulwait.symbols import EOS


@dataclass(eq=False)
class PieceStream:
    """One sentence. Put tokens in ``unread``, and ``advance`` it while it is ``busy``."""

    backbone: Backbone
    policy: Policy
    device: torch.device
    kind: Hashable  # equal for streams that may share a batch: of one backbone, and one policy
    path: ReadWritePath = field(default_factory=ReadWritePath)
    unread: list[int] = field(default_factory=list)  # a final </s> ends the source
    read: int = 0
    ended: bool = False
    encoder_state: State = ()
    buffer: Tensor = field(init=False)  # [capacity, D]; doubles when it is full
    cursor: Cursor = field(init=False)
    wanted: int = ENDLESS  # positions, for the next step

    @property
    def can_step(self) -> bool:
        return not self.path.finished and (self.ended or self.wanted <= self.read)

    @property
    def busy(self) -> bool:
        return bool(self.unread) or self.can_step

    def remember(self, memory: Tensor) -> None:
        """Take in ``unread``, as its ``memory`` [N, D]."""
        start, self.read = self.read, self.read + len(memory)
        if not start:
            self.buffer, self.cursor = memory[:0], Cursor.start(self.backbone, memory[None])
            self.wanted = int(self.policy.wanted(self.cursor.steps, self.cursor.written))
        if self.read > len(self.buffer):
            old, self.buffer = self.buffer, memory.new_empty(2 * self.read, memory.size(1))
            self.buffer[:start] = old[:start]
        self.buffer[start : self.read] = memory
        self.ended, self.unread = self.unread[-1] == EOS, []
        self.path.finished = self.ended and self.read == 1


@torch.inference_mode()
def advance(streams: Sequence[PieceStream]) -> None:
    """Encode what is unread, and take one step in each stream that can."""
    reading = (stream for stream in streams if stream.unread)
    for group in _groups(reading, lambda s: (len(s.encoder_state), len(s.unread))):
        _encode(group)
    for group in _groups((s for s in streams if s.can_step), lambda s: len(s.cursor.state)):
        _step(group)


def _groups(
    streams: Iterable[PieceStream], shape: Callable[[PieceStream], Hashable]
) -> Iterable[list[PieceStream]]:
    groups = defaultdict(list)
    if len(streams := list(streams)) == 1:  # a user's own policy need not be hashable
        return [streams]
    for stream in streams:
        groups[stream.kind, shape(stream)].append(stream)
    return groups.values()


def _encode(streams: list[PieceStream]) -> None:
    first, before = streams[0], [stream.encoder_state for stream in streams]
    source = torch.tensor([stream.unread for stream in streams], device=first.device)
    memory, after = first.backbone.encode(source, joined(before) or None)
    for stream, new, state in zip(streams, memory, parted(after, before), strict=True):
        stream.encoder_state = state
        stream.remember(new)


def _step(streams: list[PieceStream]) -> None:
    first, before = streams[0], [(*s.cursor[:-1], *s.cursor.state) for s in streams]
    rows = [stream.buffer[: stream.read] for stream in streams]
    memory = pad_sequence(rows, batch_first=True) if len(rows) > 1 else rows[0][None]
    positions = torch.tensor([s.read if s.ended else ENDLESS for s in streams], device=first.device)
    move, cursor = step(
        first.backbone, first.policy, _cursor(joined(before)), memory, positions, LengthLimit()
    )
    wanted = first.policy.wanted(cursor.steps, cursor.written)
    facts = torch.stack([move.token, move.write, move.visible, wanted], dim=1).tolist()
    after = parted((*cursor[:-1], *cursor.state), before)
    for stream, own, (token, write, visible, ahead) in zip(streams, after, facts, strict=True):
        stream.cursor, stream.wanted = _cursor(own), ahead
        stream.path.record(token, write, visible)


def _cursor(parts: State) -> Cursor:
    return Cursor(parts[0], parts[1], parts[2], parts[3:])
