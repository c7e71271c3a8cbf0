"""The cascade: a listener's words go into a stream. All front ends for sound work through it."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING

from numpy import ndarray

from simulwait.speech import DEFAULT_CHUNK
from simulwait.speech.audio import RATE

if TYPE_CHECKING:
    from simulwait.core.stream import Stream
    from simulwait.speech.listener import Listener

# Seconds behind, from which work is merged. A file's words are not to depend on a moment's load.
LIVE_PATIENCE, FILE_PATIENCE = 0.5, 5.0


class Interpreter:
    """Its clock is the sound's. It listens again after each ``chunk`` of seconds, and at a pause.

    While the work so far would end more than ``patience`` seconds after the sound, sound piles up,
    and is then taken at once. That costs little more than one chunk, so the delay stays bounded.
    """

    def __init__(
        self,
        listener: Listener,
        stream: Stream,
        chunk: float = DEFAULT_CHUNK,
        patience: float = math.inf,
    ) -> None:
        self.listener, self.stream, self._chunk, self._patience = listener, stream, chunk, patience
        self._samples = 0
        self._listened = 0.0
        self._last_word: float | None = None  # when it ended, if its sentence may still be open

    @property
    def now(self) -> float:
        return self._samples / RATE

    def push(self, samples: ndarray) -> list[str]:
        """Mono, at 16 kHz. Returns the target units that are now complete."""
        began, listener, stream = time.perf_counter(), self.listener, self.stream
        if not listener.is_speaking and not listener.has_paused:
            self._listened = self.now
        self._samples += len(samples)
        listener.feed(samples)
        stream.occupy(self.now, time.perf_counter() - began)
        if stream.free > self.now + self._patience:
            return []
        is_due = listener.is_speaking and self.now >= self._listened + self._chunk - 1e-6
        units = self._listen() if is_due or listener.has_paused else []
        is_quiet = self._last_word is not None and not listener.is_speaking
        if is_quiet and self.now >= (self._last_word or 0) + stream.ending_pause:
            self._last_word = None
            units += stream.end_sentence(self.now)
        return units

    def finish(self) -> list[str]:
        self.listener.close()
        return self._listen() + self.stream.finish(self.now)

    def _listen(self) -> list[str]:
        began, stream, self._listened = time.perf_counter(), self.stream, self.now
        words = self.listener.recognise()
        stream.occupy(self.now, time.perf_counter() - began)
        if not words:
            return []
        self._last_word = words[-1].end
        return stream.push_heard(words, self.now)
