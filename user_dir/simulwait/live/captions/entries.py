"""Turns the entries that a recogniser wrote into words that follow each other in time."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from simulwait.core.errors import InputError
from simulwait.core.words import UNSPACED, Word, split
from simulwait.live.captions.labels import blank_labels
from simulwait.text import reading

_NOT_SPEECH = re.compile(r"</?[A-Za-z_-]+>")  # as in <sil>
_JITTER = 0.5  # seconds by which a word may seem to start before the one that it follows


class Entry(NamedTuple):
    """A word or a part of one, as a recogniser's file lists it."""

    place: str  # in its file
    text: str
    start: float | None
    end: float | None


def spoken(entries: list[Entry], earlier: str = "") -> list[Entry]:
    """Drops the sound labels, which may span entries. The entries follow the ``earlier`` text."""
    text = blank_labels(" ".join(entry.text for entry in entries), earlier)
    text = _NOT_SPEECH.sub(lambda match: " " * len(match[0]), text)
    kept, start = [], 0
    for entry in entries:
        said = text[start : start + len(entry.text)]
        start += len(entry.text) + 1
        if said.strip():
            kept.append(entry._replace(text=said))
    return kept


def attached(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Joins the parts of p.m. or 1,000. In Whisper's list, only the first has a space before it."""
    word = None
    for entry in entries:
        if not entry.text:
            continue
        if word and not (entry.text[0].isspace() or UNSPACED.search(word.text[-1] + entry.text[0])):
            word = word._replace(text=word.text + entry.text, end=entry.end or word.end)
            continue
        yield from filter(None, [word])
        word = entry
    yield from filter(None, [word])


def timed_words(entries: list[Entry]) -> Iterator[Word]:
    """The entries as words in the order of time.

    An entry without times lies between its neighbours.
    """
    starts = [entry.start for entry in entries]
    for n in reversed(range(len(entries) - 1)):
        starts[n] = starts[n + 1] if starts[n] is None else starts[n]
    latest = last_end = 0.0
    for (place, said, start, end), following in zip(entries, starts, strict=True):
        if start is None:
            start = last_end if following is None else min(last_end, following)
            end = following if end is None else end
        end = start if end is None else end
        if not 0 <= start <= end < math.inf:
            raise InputError(f"{place}: a word cannot last from {start} to {end} seconds")
        if start < latest - _JITTER:
            raise InputError(f"{place}: starts before the word above it; sort the words by time")
        reading.check_source(place, said)
        latest, last_end = max(start, latest), max(end, latest)
        yield from (Word(word, latest, last_end) for word in split(said))
