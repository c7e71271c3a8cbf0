"""Tells speech from silence, noise and music as it arrives, by Silero's voice detector."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy
from faster_whisper.vad import get_vad_model
from numpy import ndarray

FRAME, _CONTEXT = 512, 64  # samples that the detector takes at a time, and of the frame before
_BEGINS, _GOES_ON = 0.5, 0.3  # its chance of speech
_LEAD, _PAUSE = 10, 14  # frames that are kept before an utterance, and of silence that end it


class Heard(NamedTuple):
    samples: ndarray  # that an utterance grows by
    start: int  # the number of the first of them
    voiced: int  # samples that are speech
    ends: bool


class VoiceDetector:
    def __init__(self) -> None:
        self._session = get_vad_model().session
        self._state = [numpy.zeros((1, 1, 128), numpy.float32)] * 2
        self._held = numpy.zeros(_CONTEXT, numpy.float32)
        self._lead: list[ndarray] = []
        self._done = 0  # samples
        self.quiet = _PAUSE  # frames since the last speech

    def push(self, samples: ndarray) -> Iterator[Heard]:
        """Each frame that is part of an utterance."""
        held = numpy.concatenate([self._held, samples])
        if not (count := (len(held) - _CONTEXT) // FRAME):
            self._held = held
            return
        rows = numpy.stack([held[n * FRAME :][: FRAME + _CONTEXT] for n in range(count)])
        self._held, (h, c) = held[count * FRAME :], self._state
        chances, *self._state = self._session.run(None, {"input": rows, "h": h, "c": c})
        for frame, chance in zip(rows[:, _CONTEXT:], chances.ravel(), strict=True):
            was_open = self.quiet < _PAUSE
            self.quiet = 0 if chance > (_GOES_ON if was_open else _BEGINS) else self.quiet + 1
            self._done += FRAME
            self._lead = [*self._lead[-_LEAD:], frame]
            if was_open or not self.quiet:
                own, self._lead = numpy.concatenate(self._lead), []
                yield Heard(
                    own, self._done - len(own), FRAME * (not self.quiet), self.quiet == _PAUSE
                )
