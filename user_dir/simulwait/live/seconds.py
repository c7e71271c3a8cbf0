"""When each part of a talk's translation appears, and how far it trails the speaker."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from simulwait.live.flow import cut_into_sentences
from simulwait.live.speech import Spoken

if TYPE_CHECKING:
    from simulwait.translator import Stream

PAUSE = 1.0  # seconds of silence that end a sentence


class Update(NamedTuple):
    text: str  # the sentence's translation so far
    units: int  # how many target words or characters are new
    due: float  # when the source for it was there
    computed: float  # when it was ready, on a machine as fast as this one


@dataclass
class TimedSentence:
    start: float
    end: float
    updates: list[Update] = field(default_factory=list)


def _with_ends(speech: Sequence[Spoken]) -> Iterator[Spoken]:
    """A pause is known to be one only when it has lasted. Times never go back."""
    heard = Spoken(None, 0, 0)

    def words() -> Iterator[str | None]:
        nonlocal heard
        for spoken in speech:
            if spoken.start >= heard.end + PAUSE:
                heard = heard._replace(end=heard.end + PAUSE)
                yield None
            heard = spoken._replace(end=max(spoken.end, heard.end))
            yield spoken.word
        yield None

    for word in cut_into_sentences(words()):
        yield heard._replace(word=word)


def interpret(
    speech: Sequence[Spoken],
    begin: Callable[[], "Stream"],
    clock: Callable[[], float] = time.perf_counter,
) -> list[TimedSentence]:
    """A word is read when it has been spoken and the work on the words before it is done."""
    sentences: list[TimedSentence] = []
    stream, free = None, 0.0
    for word, start, end in _with_ends(speech):
        before = clock()
        if stream is None:
            stream = begin()
            sentences.append(TimedSentence(start, end))
        written = stream.finish() if word is None else stream.push(word)
        free = max(free, end) + clock() - before
        if written:
            sentences[-1].updates.append(Update(stream.text, len(written), end, free))
        if word is None:
            stream = None
        else:
            sentences[-1].end = end
    return sentences


def trailing(sentences: Sequence[TimedSentence], computing: bool) -> dict[str, float]:
    """Means in seconds, over the sentences that have a translation."""
    rows = []
    for sentence in filter(lambda sentence: sentence.updates, sentences):
        units = [update for update in sentence.updates for _ in range(update.units)]
        times = [unit.computed if computing else unit.due for unit in units]
        pace = (sentence.end - sentence.start) / len(units)
        counted = 1 + sum(unit.due < sentence.end for unit in units)
        lag = fmean(t - sentence.start - j * pace for j, t in enumerate(times[:counted]))
        rows.append((lag, times[0] - sentence.start, times[-1] - sentence.end))
    means = map(fmean, zip(*rows, strict=True))
    return dict(zip(("lag", "start_offset", "end_offset"), means, strict=False))
