"""The times of a talk at which it was paused or ended. Their sound is never recognised."""

import math
from typing import NamedTuple

from numpy import ndarray

from simulwait.core.events import End
from simulwait.live.speech import RATE

_NEAR = 0.05  # seconds by which a sound that is sent again may be shorter


class Sound(NamedTuple):
    """A part of a room's sound, in mono at 16 kHz."""

    start: float  # on the talk's clock
    samples: ndarray

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / RATE


class Pauses:
    """The spans of a talk's clock that are left out.

    Sound is judged by its own time, and not by when it comes. So the sound from before a pause is
    still recognised when it is sent again after a restart.
    """

    def __init__(self) -> None:
        self.spans: list[tuple[float, float]] = []

    @property
    def _is_paused(self) -> bool:
        return bool(self.spans) and self.spans[-1][1] == math.inf

    def begin(self, time: float) -> None:
        if not self._is_paused:
            self.spans.append((time, math.inf))

    def end(self, time: float) -> None:
        if self._is_paused:
            self.spans[-1] = self.spans[-1][0], max(time, self.spans[-1][0])

    def forget(self, until: float) -> None:
        self.spans = [span for span in self.spans if span[1] > until]

    def outside(self, sound: Sound) -> list[Sound | End]:
        """The parts of the sound that are to be heard, with an ``End`` where a pause begins."""
        self.forget(sound.start)
        items: list[Sound | End] = []
        for start, end in self.spans:
            if start > sound.end + _NEAR:
                break
            if len(before := sound.samples[: max(0, round((start - sound.start) * RATE))]):
                items += Sound(sound.start, before), End()
            rest = sound.samples[max(0, round((min(end, sound.end) - sound.start) * RATE)) :]
            sound = Sound(sound.end - len(rest) / RATE, rest)
        return [*items, sound] if len(sound.samples) else items
