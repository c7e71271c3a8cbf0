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
from simulwait.text.checks.alignment import attention, splice
from simulwait.text.checks.inventions import Inventions
from simulwait.text.marks import CLAUSE_MARKS, FINAL_MARKS

# The most attention that a word has had, as a share of what a token gives to the whole source.
_SKIPPED, _COVERED = 0.07, 0.2
_FEWEST_WORDS, _FEWEST_BYTES = 4, 20  # A shorter gap may be an idiom: "as a matter of fact".
_REACH = 2  # A gap moves by up to so many words, to begin and end at a mark.
_MOST_GAPS = 4
_ENDS_CLAUSE = re.compile(f"[{FINAL_MARKS}{CLAUSE_MARKS}…][{re.escape(CLOSERS)}]*$|^-$")


def _gap(h: Hypothesis, matrix: ndarray, tried: ndarray) -> range:
    """The source positions that are most clearly skipped, if there are enough of them."""
    shares = matrix.max(axis=0) / max(1e-6, matrix.sum(axis=1).mean())
    scores = (shares < _SKIPPED) - 2.0 * (shares > _COVERED) - 3 * tried
    sums = numpy.concatenate([[0], scores.cumsum()])
    stop = int((sums - numpy.minimum.accumulate(sums)).argmax())
    start = stop - int(sums[stop::-1].argmin())
    if sums[stop] - sums[start] < _FEWEST_WORDS:
        return range(0)
    marks = [
        0,
        *(n for n, word in enumerate(h.pieces, 1) if _ENDS_CLAUSE.search(word)),
        len(scores),
    ]
    starts = (n for n in marks if abs(n - start) <= _REACH and (scores[n:start] >= 0).all())
    stops = (n for n in marks if abs(n - stop) <= _REACH and (scores[stop:n] >= 0).all())
    start = min(starts, key=lambda n: abs(n - start), default=start)
    stop = min(stops, key=lambda n: abs(n - stop), default=stop)
    return range(start, stop if len("".join(h.pieces[start:stop]).encode()) >= _FEWEST_BYTES else 0)


class Clauses(Check):
    """The check that translates a skipped clause by itself, and puts it in its place. It takes the
    first of the ``policies`` that gives no invention."""

    def __init__(
        self, spell: Callable[[Token], str], policies: list[Policy], inventions: Inventions
    ) -> None:
        self._spell, self._policies, self._inventions = spell, policies, inventions

    def review(self, hypothesis: Hypothesis) -> Review:
        h, tried = hypothesis, numpy.zeros(len(hypothesis.pieces), bool)
        for _ in range(_MOST_GAPS if h.target else 0):
            is_short = len("".join(map(self._spell, h.target))) < len(" ".join(h.pieces).encode())
            if not (is_short and (gap := _gap(h, matrix := attention(h), tried))):
                return
            tried[gap] = True
            for policy in self._policies:
                if not self._inventions.faults(retry := (yield Retry(gap, policy))):
                    splice(h, place := self._place(h, matrix, gap), place, retry, gap)
                    break

    def _place(self, h: Hypothesis, matrix: ndarray, gap: range) -> int:
        """Where most of the tokens before attend to source before the gap, and the others to
        source after it. A mark is a good place."""
        before = matrix[:, : gap.start].sum(axis=1) - matrix[:, gap.stop :].sum(axis=1)
        marks = [bool(_ENDS_CLAUSE.search(self._spell(token).strip())) for token in h.target]
        scores = numpy.concatenate([[0], before.cumsum()]) + 0.5 * numpy.array([True, *marks])
        return h.early + int(scores[h.early :].argmax())
