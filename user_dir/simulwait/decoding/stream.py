"""The streaming driver: one sentence, whose source arrives piece by piece."""

from collections.abc import Sequence

import torch
from torch import Tensor

from simulwait.backbones.base import Backbone, State
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.step import Cursor, LengthLimit, step
from simulwait.policies.base import Policy
from simulwait.policies.waitk import ENDLESS
from simulwait.symbols import EOS


class PieceStream:
    """Each piece is encoded once, and each step is taken as soon as its source is there."""

    def __init__(self, backbone: Backbone, policy: Policy, device: torch.device) -> None:
        self.path = ReadWritePath()
        self._backbone, self._policy, self._device = backbone, policy, device
        self._encoder_state: State | None = None
        self._buffer: Tensor | None = None  # [1, capacity, D]; doubles when it is full
        self._read = 0
        self._cursor: Cursor | None = None

    @torch.inference_mode()
    def push(self, tokens: Sequence[int]) -> None:
        """Read ``tokens``, and extend ``path``. A final ``</s>`` ends the source."""
        memory = self._remember(tokens)
        ended = tokens[-1] == EOS
        positions = torch.tensor([self._read if ended else ENDLESS], device=self._device)
        cursor = self._cursor or Cursor.start(self._backbone, memory)
        self.path.finished = ended and self._read == 1
        while not self.path.finished and (
            ended or int(self._policy.wanted(cursor.steps, cursor.written)) <= self._read
        ):
            move, cursor = step(
                self._backbone, self._policy, cursor, memory, positions, LengthLimit()
            )
            self.path.record(int(move.token), bool(move.write), int(move.visible))
        self._cursor = cursor

    def _remember(self, tokens: Sequence[int]) -> Tensor:
        source = torch.tensor([tokens], device=self._device)
        new, self._encoder_state = self._backbone.encode(source, self._encoder_state)
        start, self._read = self._read, self._read + len(tokens)
        if self._buffer is None or self._read > self._buffer.size(1):
            old, self._buffer = self._buffer, new.new_empty(1, 2 * self._read, new.size(2))
            if old is not None:
                self._buffer[:, :start] = old[:, :start]
        self._buffer[:, start : self._read] = new
        return self._buffer[:, : self._read]
