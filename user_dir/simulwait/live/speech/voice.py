"""Tells speech from silence, noise and music as it arrives, by Silero's voice detector."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy
from faster_whisper.vad import get_vad_model
from numpy import ndarray

from simulwait.live.speech import RATE

_FRAME, _CONTEXT = 512, 64  # samples that the detector takes at a time, and of the frame before
_BEGINS, _GOES_ON = 0.5, 0.3  # the probability of speech that an utterance needs
_CLEAR = 0.95  # a probability that noise and music do not reach for several frames
_LEAD, _PAUSE = 10, 14  # frames that are kept before an utterance, and of silence that end it
_RENEWAL, _RECENT = 64, 100  # frames between fresh states, and for which speech counts as recent
# The detector hears the loudest recent frame at this level at least, within a limit on the gain.
# With each frame, that peak counts for a little less.
_LEVEL, _MOST_GAIN, _DECAY = 0.2, 100.0, 0.95
_FRESH = (numpy.zeros((1, 1, 128), numpy.float32),) * 2


@dataclass
class _Utterance:
    """Its times are in the kept sound, and ``dropped`` seconds later in the whole sound."""

    start: float
    voice_start: float
    voice_end: float
    dropped: float


class VoiceDetector:
    """Keeps the utterances of a sound, and drops what lies between them. So in the kept sound, no
    pause is longer than 0.8 s."""

    def __init__(self) -> None:
        self._session = get_vad_model().session  # it has one thread, since its work is small
        self._states = [_FRESH, _FRESH]
        self._held = numpy.zeros(_CONTEXT, numpy.float32)
        self._lead: list[ndarray] = []
        self._frames = self._kept = 0
        self._quiet = _RECENT  # frames since the last speech
        self._utterances: list[_Utterance] = []
        self.voiced = 0.0  # seconds of speech so far
        self.last_clear = 0.0  # when, in the kept sound, there last was speech beyond doubt
        self._clear = 0  # frames in a row
        self._peak = 0.0  # the level of the loudest recent frame

    @property
    def is_speaking(self) -> bool:
        return self._quiet < _PAUSE

    @property
    def silence(self) -> float:
        """The seconds since the last speech."""
        return self._quiet * _FRAME / RATE

    @property
    def last_voice(self) -> tuple[float, float]:
        """The last utterance's first voice and its last, in the kept sound."""
        return self._utterances[-1].voice_start, self._utterances[-1].voice_end

    def push(self, samples: ndarray) -> list[ndarray]:
        """Returns the frames by which the kept sound grows."""
        held, kept = numpy.concatenate([self._held, samples], dtype=numpy.float32), []
        while len(held) >= _CONTEXT + _FRAME:
            row, held = held[: _CONTEXT + _FRAME], held[_FRAME:]
            kept += self._take(row[_CONTEXT:], self._probability(self._amplified(row)))
        self._held = held
        return kept

    def _amplified(self, row: ndarray) -> ndarray:
        """Silero misses most of a quiet voice in noise, and finds it when the sound is louder."""
        self._peak = max(float(row.std()), self._peak * _DECAY, _LEVEL / _MOST_GAIN)
        return row * numpy.float32(max(1, _LEVEL / self._peak))

    def _probability(self, row: ndarray) -> float:
        """In noisy speech, Silero's state slowly takes the voice for the background. So after
        recent speech, a second state, which is often renewed, is asked too."""
        if self._frames % _RENEWAL == 0:
            self._states[1] = _FRESH
        probabilities = []
        for n, (h, c) in enumerate(self._states[: 1 + (self._quiet < _RECENT)]):
            speech, h, c = self._session.run(None, {"input": row[None], "h": h, "c": c})
            self._states[n] = h, c
            probabilities.append(speech.item())
        return max(probabilities)

    def _take(self, frame: ndarray, probability: float) -> list[ndarray]:
        was_speaking, step = self.is_speaking, _FRAME / RATE
        is_voiced = probability > (_GOES_ON if was_speaking else _BEGINS)
        self._quiet, self._frames = 0 if is_voiced else self._quiet + 1, self._frames + 1
        self._lead = [*self._lead[-_LEAD:], frame]
        if not (was_speaking or is_voiced):
            return []
        kept, self._lead, start = self._lead, [], self._kept * step
        self._kept += len(kept)
        now = self._kept * step
        if not was_speaking:
            self._utterances.append(_Utterance(start, now - step, now, self._frames * step - now))
        self._clear = self._clear + 1 if probability > _CLEAR else 0
        if self._clear >= 4:
            self.last_clear = now
        if is_voiced:
            self._utterances[-1].voice_end, self.voiced = now, self.voiced + step
        return kept

    def place(self, start: float, end: float) -> tuple[float, float]:
        """When a word of the kept sound was spoken in the whole sound. A model may give a pause to
        a word beside it, so the word is limited to the utterance that it overlaps most."""
        utterance = max(
            self._utterances, key=lambda u: min(end, u.voice_end) - max(start, u.voice_start)
        )
        first, last = (
            min(max(t, utterance.voice_start), utterance.voice_end) for t in (start, end)
        )
        return utterance.dropped + first, utterance.dropped + last

    def in_kept_sound(self, time: float) -> float:
        """Where a second of the whole sound lies in the kept sound."""
        ends = [*self.starts()[1:], self._kept * _FRAME / RATE]
        for utterance, end in zip(self._utterances, ends, strict=False):
            if time - utterance.dropped <= end:
                return max(utterance.start, time - utterance.dropped)
        return ends[-1]

    def starts(self) -> list[float]:
        """Where the utterances begin in the kept sound."""
        return [utterance.start for utterance in self._utterances]

    def forget(self, until: float) -> None:
        del self._utterances[: max(0, bisect_right(self.starts(), until) - 1)]
