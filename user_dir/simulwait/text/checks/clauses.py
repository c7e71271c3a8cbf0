"""A translation's end is not accepted while a clause of the source has had no attention."""

import re
from collections.abc import Callable

import numpy
from numpy import ndarray

from simulwait.core.checks import Check, Retry, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.policy import Policy
from simulwait.core.words import CLOSERS
from simulwait.text.checks.alignment import attention, open_source, splice
from simulwait.text.checks.inventions import Inventions
from simulwait.text.marks import CLAUSE_MARKS, FINAL_MARKS

# The most attention that a word has had, as a share of what a token gives to the whole source.
_SKIPPED, _COVERED = 0.07, 0.2
_FEWEST_WORDS, _FEWEST_BYTES = 4, 20  # A shorter gap may be an idiom: "as a matter of fact".
_REACH = 2  # A gap moves by up to so many words, to begin and end at a mark.
_MOST_GAPS = 4
_MOST_KNOWN = 0.6  # If more of a clause's translation is there already, the attention has misled.
_ENDS_CLAUSE = re.compile(f"[{FINAL_MARKS}{CLAUSE_MARKS}…][{re.escape(CLOSERS)}]*$|^-$")


def _scores(matrix: ndarray) -> ndarray:
    """For each source word: 1 if it was skipped, -2 if it was translated, and otherwise 0."""
    shares = matrix.max(axis=0) / max(1e-6, matrix.sum(axis=1).mean())
    return (shares < _SKIPPED) - 2.0 * (shares > _COVERED)


class Clauses(Check):
    """A whole clause is translated by itself and put in its place. If the gap is a part of one,
    the sentence is first decoded again under ``simultaneous``, which seldom skips."""

    def __init__(
        self,
        spell: Callable[[Token], str],
        whole: Policy,
        simultaneous: Policy,
        inventions: Inventions,
    ) -> None:
        self._spell, self._whole, self._simultaneous = spell, whole, simultaneous
        self._inventions = inventions

    def _gap(self, h: Hypothesis, scores: ndarray) -> tuple[range, bool]:
        """The span with the highest sum of scores, and whether marks enclose it."""
        sums = numpy.concatenate([[0], scores.cumsum()])
        stop = int((sums - numpy.minimum.accumulate(sums)).argmax())
        start = stop - int(sums[stop::-1].argmin())
        is_long = len("".join(map(self._spell, h.target))) >= len(" ".join(h.pieces).encode())
        if sums[stop] - sums[start] < _FEWEST_WORDS or is_long:
            return range(0), False
        marks = [0, *(n for n, word in enumerate(h.pieces, 1) if _ENDS_CLAUSE.search(word))]
        starts = [n for n in marks if abs(n - start) <= _REACH and (scores[n:start] >= 0).all()]
        stops = [
            n
            for n in (*marks, len(scores))
            if abs(n - stop) <= _REACH and (scores[stop:n] >= 0).all()
        ]
        start = min(starts, key=lambda n: abs(n - start), default=start)
        stop = min(stops, key=lambda n: abs(n - stop), default=stop)
        is_idiom = len("".join(h.pieces[start:stop]).encode()) < _FEWEST_BYTES
        return range(start, 0 if is_idiom else stop), bool(starts and stops)

    def review(self, hypothesis: Hypothesis) -> Review:
        h, tried = hypothesis, numpy.zeros(len(hypothesis.pieces), bool)
        if not h.target or len(h.pieces) <= _FEWEST_WORDS:
            return
        gap, is_enclosed = self._gap(h, scores := _scores(attention(h)))
        if gap and not is_enclosed and gap[0] in (rest := open_source(h)):
            retry = yield Retry(rest, self._simultaneous)
            parts = attention(h)[: h.early], attention(retry, rest.start, len(h.pieces))
            if retry.target and _scores(numpy.concatenate(parts)).sum() < scores.sum():
                splice(h, h.early, len(h.target), retry, rest)
        for _ in range(_MOST_GAPS):
            matrix = attention(h)
            if not (gap := self._gap(h, numpy.where(tried, -2, _scores(matrix)))[0]):
                return
            retry = yield Retry(gap, self._whole)
            if faults := self._inventions.faults(retry):
                retry = yield Retry(gap, self._simultaneous)
                faults = self._inventions.faults(retry)
            if not faults and self._is_new(h, retry):
                place = self._place(h, matrix, gap)
                splice(h, place, place, retry, gap)
            else:
                tried[gap] = True

    def _is_new(self, h: Hypothesis, retry: Hypothesis) -> bool:
        known, new = ("".join(map(self._spell, own.target)).casefold() for own in (h, retry))
        parts = [new[n : n + 5] for n in range(len(new) - 4)]
        return bool(parts) and sum(part in known for part in parts) <= _MOST_KNOWN * len(parts)

    def _place(self, h: Hypothesis, matrix: ndarray, gap: range) -> int:
        """Where most of the tokens before attend to source before the gap, and the others to
        source after it. A mark is a good place."""
        before = matrix[:, : gap.start].sum(axis=1) - matrix[:, gap.stop :].sum(axis=1)
        marks = [bool(_ENDS_CLAUSE.search(self._spell(token).strip())) for token in h.target]
        scores = numpy.concatenate([[0], before.cumsum()]) + 0.5 * numpy.array([True, *marks])
        return h.early + int(scores[h.early :].argmax())
