"""What a talk needs in order to go on where an earlier one was cut off."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from simulwait.core.words import Word
from simulwait.live.speech import RATE

if TYPE_CHECKING:
    from numpy import ndarray

EARLIER_SECONDS = 8.0  # of sound that is heard again, before the first new word
TICK = 0.001  # seconds; the times of words are rounded to this


def in_order(words: Iterable[Word], last: float) -> list[Word]:
    """The words with rounded times. Each ends later than ``last`` and than the word before it, so
    a time tells exactly which words came before it."""
    ordered = []
    for word in words:
        if not word.joins:  # A late suffix belongs to the word before it, and ends with that.
            last = round(max(word.end or 0, last + TICK), 3)
        ordered.append(word._replace(start=min(round(word.start or 0, 3), last), end=last))
    return ordered


class EarlierSound:
    """Collects the sound from ``start`` to ``end``, whose ``words`` have been committed before."""

    def __init__(self, words: Sequence[Word], start: float, end: float) -> None:
        self.words = [
            word._replace(start=(word.start or 0) - start, end=word.end - start)
            for word in words
            if word.end and word.end > start
        ]
        self.parts: list[ndarray] = []
        self.missing = round((end - start) * RATE)  # samples

    def take(self, samples: ndarray) -> ndarray:
        """Returns the samples that come after the earlier sound."""
        self.parts.append(part := samples[: self.missing])
        self.missing -= len(part)
        return samples[len(part) :]
