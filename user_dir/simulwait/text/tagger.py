"""Finds sentence ends in text without punctuation, as a speech recogniser writes it.

It is a logistic regression on hashed words around a gap, learned from punctuated sentences.
"""

import base64
import random
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy

GENERAL = Path(__file__).with_name("taggers")  # for models that have none of their own
LOOK_AHEAD = 4  # words after a gap that it sees
_SLOTS = 1_048_573  # a prime
_STEP = 1 / 32  # of a stored weight, in log odds
_MOST_WORDS = 1_000_000
_EPOCHS, _BATCH, _RATE = 5, 4096, 0.2
_UNKNOWN = 0.15  # the share of words that training hides, so that it copes with new ones
_NONE, _END = 0, 1  # the keys of a word that is not known, and of what follows the text's last

# Each feature's places: before the gap, after it, the sentence's first two words, its length.
_A, _B, _C, _W, _X, _Y, _Z, _FIRST, _SECOND, _LENGTH = range(10)
_FEATURES = [
    *((place,) for place in (_A, _B, _C, _W, _X, _Y, _Z, _LENGTH)),
    *[(_A, _B), (_B, _C), (_C, _W), (_W, _X), (_X, _Y), (_Y, _Z), (_B, _W), (_C, _X), (_W, _Y)],
    *[(_A, _B, _C), (_B, _C, _W), (_C, _W, _X), (_W, _X, _Y)],
    *[(_FIRST, _W), (_FIRST, _C), (_FIRST, _LENGTH), (_SECOND, _W), (_SECOND, _C)],
    *[(_FIRST, _SECOND, _LENGTH), (_SECOND, _LENGTH), (_C, _LENGTH), (_W, _LENGTH)],
]


@lru_cache(maxsize=50_000)
def key(word: str) -> int:
    """A word's number among the tagger's features.

    Case, punctuation and a number's value do not count.
    """
    plain = re.sub(r"\d+", "0", re.sub(r"\W", "", word.lower()))
    return 2 + zlib.crc32(plain.encode(errors="replace")) % 1_000_003


def _places(keys: Sequence[int], start: int, gap: int, ended: bool) -> list[int]:
    before = [_NONE, _NONE, _NONE, *keys[max(start, gap - 3) : gap]][-3:]
    after = [*keys[gap : gap + LOOK_AHEAD], _END if ended else _NONE, _NONE, _NONE, _NONE]
    second = keys[start + 1] if gap > start + 1 else _NONE
    return [*before, *after[:LOOK_AHEAD], keys[start], second, min(gap - start, 20)]


# A feature's slot is a weighted sum of its three places; one with fewer repeats its last.
_SUMS = [
    (
        7919 * n,
        *(*feature, feature[-1], feature[-1])[:3],
        1009 + 2 * n,
        40_009 + 6 * n,
        130_003 + 10 * n,
    )
    for n, feature in enumerate(_FEATURES)
]


def _slots(places: Any) -> list[Any]:
    """For one gap's places, or for columns of them."""
    return [
        (n + x * places[a] + y * places[b] + z * places[c]) % _SLOTS
        for n, a, b, c, x, y, z in _SUMS
    ]


@dataclass(frozen=True)
class Tagger:
    """A classifier that gives the odds of a sentence end at each gap between words."""

    packed: bytes  # the weights, in 8 bits and compressed
    mark: str  # how the corpus's sentences usually end

    @cached_property
    def _weights(self) -> memoryview:
        return memoryview(zlib.decompress(self.packed)).cast("b")

    def odds(self, keys: Sequence[int], gap: int, ended: bool) -> float:
        """The log odds that the sentence which ``keys`` begin has ``gap`` words. They need not
        go far past it, nor to the text's end."""
        return _STEP * sum(itemgetter(*_slots(_places(keys, 0, gap, ended)))(self._weights))

    def to_json(self) -> dict[str, str]:
        return {"weights": base64.b64encode(self.packed).decode(), "mark": self.mark}

    @classmethod
    def from_json(cls, stored: dict[str, str]) -> "Tagger":
        return cls(base64.b64decode(stored["weights"]), stored["mark"])


@lru_cache
def general_tagger(language: str) -> Tagger | None:
    """The package's own tagger for a language's code, if it has one."""
    files = {file.stem: file for file in GENERAL.glob("*.zlib")}
    return Tagger(files[language].read_bytes(), ".") if language in files else None


def _examples(sentences: Sequence[str]) -> tuple[numpy.ndarray, numpy.ndarray]:
    """Each gap's places and whether it is an end, with the sentences run together at random."""
    rng = random.Random(0)
    order, places = rng.sample(sentences, len(sentences)), []
    labels: list[bool] = []
    while order and len(labels) < _MOST_WORDS:
        keys: list[int] = []
        spans = []
        for sentence in (order.pop() for _ in range(min(len(order), rng.randint(1, 8)))):
            if rng.random() < 0.5:  # a tokenised corpus's "don 't", as people type it
                sentence = re.sub(r" (?='\w)", "", sentence)
            sentence_keys = [key(word) for word in sentence.split() if any(map(str.isalnum, word))]
            spans.append((len(keys), len(keys) + len(sentence_keys)))
            keys += sentence_keys
        for start, end in spans:
            for gap in range(start + 1, min(end + 1, len(keys))):
                places.append(_places(keys, start, gap, True))
                labels.append(gap == end)
    return numpy.array(places, dtype=numpy.int64).reshape(-1, _LENGTH + 1), numpy.array(labels)


def learn_tagger(sentences: Sequence[str]) -> Tagger:
    """Learns a tagger from sentences, by Adagrad. The same text gives the same weights."""
    rng, weights, squares = (
        numpy.random.default_rng(0),
        numpy.zeros(_SLOTS),
        numpy.full(_SLOTS, 0.1),
    )
    places, labels = _examples(sentences)
    for _ in range(_EPOCHS):
        for first in range(0, len(labels), _BATCH):
            part = places[first : first + _BATCH].copy()
            hidden = rng.random((len(part), _LENGTH)) < _UNKNOWN
            part[:, :_LENGTH][hidden] = rng.integers(2, 10**6, hidden.sum())
            arrived = rng.integers(1, 2 * LOOK_AHEAD, (len(part), 1))
            part[:, _W : _Z + 1][numpy.arange(LOOK_AHEAD) >= arrived] = _NONE
            rows = numpy.stack(_slots(part.T), axis=1)
            errors = (
                1 / (1 + numpy.exp(-weights[rows].sum(axis=1))) - labels[first : first + _BATCH]
            )
            gradient = numpy.bincount(rows.ravel(), errors.repeat(rows.shape[1]))
            used = numpy.flatnonzero(gradient)
            squares[used] += gradient[used] ** 2
            weights[used] -= _RATE * gradient[used] / numpy.sqrt(squares[used])
    packed = zlib.compress((weights / _STEP).round().clip(-127, 127).astype(numpy.int8).tobytes())
    mark, count = Counter(sentence[-1:] for sentence in sentences).most_common(1)[0]
    return Tagger(packed, mark if 2 * count > len(sentences) and not mark.isalnum() else "")
