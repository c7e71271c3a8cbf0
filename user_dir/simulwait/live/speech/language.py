"""Finds the language of a sound from its first speech."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy
from numpy import ndarray

from simulwait.live.speech import RATE
from simulwait.live.speech.voice import VoiceDetector

_STEP, _MOST = 3.0, 15.0  # seconds of speech from one guess to the next, and for the last guess
_SURE = 0.9  # a language's probability
_LEAD = 16  # blocks that are kept before the first speech

LanguageGuesser = Callable[[ndarray], tuple[str, float]]  # a language, and its probability


def detect_language(
    guess: LanguageGuesser, sound: Iterable[ndarray]
) -> tuple[str | None, Iterator[ndarray]]:
    """Returns the language, or None without any speech, and the sound again from its start."""
    rest, detector = iter(sound), VoiceDetector()
    held: deque[ndarray] = deque()
    speech: list[ndarray] = []
    language, silent, guessed = None, 0, 0.0
    for samples in rest:
        held.append(samples)
        speech += detector.push(samples)
        if not speech and len(held) > _LEAD:  # a long wait for the speaker takes no memory
            silent += len(held.popleft())
        if detector.voiced >= guessed + (_STEP if detector.is_speaking else _STEP / 3):
            guessed = detector.voiced
            language, probability = guess(numpy.concatenate(speech))
            if probability >= _SURE or guessed >= _MOST:
                break
    if detector.voiced > guessed:
        language, _ = guess(numpy.concatenate(speech))
    zeros = (numpy.zeros(min(RATE, silent - n), numpy.float32) for n in range(0, silent, RATE))
    return language, chain(zeros, held, rest)
