"""Notices a translation that invents, repeats or copies text, or that skips a clause.

A model is most prone to these when it is given a long sentence whole. So the sentence is decoded
again from its start, word by word, under a simultaneous policy.
"""

import re
from collections.abc import Callable, Sequence

import numpy

from simulwait.core.checks import UNTRANSLATED, Check, Retry, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.policy import Policy
from simulwait.core.words import UNSPACED
from simulwait.text.checks.alignment import TRANSLATED, attention
from simulwait.text.checks.spans import ADDRESS

# T5 gives about half of its attention to the source's words, and under a tenth when it invents.
_LEAST_ATTENTION = 0.24
# The most attention that a word has had, as a share of what a token gives to the whole source.
_SKIPPED, _COVERED = 0.07, 0.2
_CLAUSE_WORDS, _CLAUSE_BYTES = 4, 20  # A shorter gap may be an idiom: "as a matter of fact".
_FEWEST_TOKENS = 4  # Fewer prove nothing.
_MOST_REPEATED = 0.3  # the share of triples of tokens that have occurred before
_MOST_COPIED = 0.7  # the share of words in small letters; a name may stay as it is
_LEAST_LENGTH, _MOST_LENGTH = 0.45, 4  # of a translation, against its source's


def _repeated(items: Sequence[str]) -> float:
    triples = list(zip(items, items[1:], items[2:], strict=False))
    return 1 - len(set(triples)) / len(triples) if triples else 0


def _is_copy(written: str, said: str, fewest: int) -> bool:
    """Whether most of the words in small letters, and ``fewest`` of them, are the source's."""
    words, known = (
        [word for word in re.findall(r"\w+", ADDRESS.sub("", text)) if word.islower()]
        for text in (written, said)
    )
    copied = sum(word in known for word in words)
    return copied >= fewest and copied > _MOST_COPIED * len(words)


def _is_nonsense(written: str, said: str) -> bool:
    """Whether the text has no word at all, or is far too long for its source."""
    is_long = len(written.split()) > 2 and len(written) > _MOST_LENGTH * (len(said.encode()) + 3)
    return is_long or not any(map(str.isalnum, written))


def _skips_clause(matrix: numpy.ndarray, source: Sequence[str]) -> bool:
    """Whether a stretch of the source has had almost no attention."""
    shares = matrix.max(axis=0) / max(1e-6, matrix.sum(axis=1).mean())
    sums = numpy.cumsum([0, *((shares < _SKIPPED) - 2.0 * (shares > _COVERED))])
    stop = (sums - numpy.minimum.accumulate(sums)).argmax()
    start = stop - sums[stop::-1].argmin()
    size = len("".join(source[start:stop]).encode())
    return sums[stop] - sums[start] >= _CLAUSE_WORDS and size >= _CLAUSE_BYTES


class Inventions(Check):
    """The check that has a sentence translated again if its translation has such a fault. Where
    that gives only nonsense, the reader gets the source's own words."""

    def __init__(
        self, spell: Callable[[Token], str], attends: bool, policies: Sequence[Policy]
    ) -> None:
        self._spell, self._attends, self._policies = spell, attends, policies
        self._untranslated = ""

    def _faults(self, h: Hypothesis, start: int = 0, first: int = 0) -> float:
        """Above 0 if the target from ``start`` on does not translate the source from ``first``."""
        texts, source = list(map(self._spell, h.target[start:])), h.pieces[first:]
        written, said, matrix = "".join(texts), " ".join(source), attention(h)[start:]
        faults = float(not start and _is_nonsense(written, said))
        is_long = len(source) >= 2 * _FEWEST_TOKENS
        if len(texts) < _FEWEST_TOKENS and not is_long:
            return faults
        if self._attends and texts:
            faults += max(0, 1 - matrix.sum(axis=1).mean() / _LEAST_ATTENTION)
            faults += len(written) < len(said.encode()) and _skips_clause(matrix[:, first:], source)
        elif is_long and not UNSPACED.search(written):
            faults += len(written) < _LEAST_LENGTH * len(said)
        faults += _repeated(texts) > _MOST_REPEATED + _repeated(source)
        return faults + _is_copy(written, said, _FEWEST_TOKENS)

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        """A model that has begun to copy goes on with it. So a copy is not committed."""
        h, said = hypothesis, " ".join(hypothesis.pieces[: hypothesis.read])
        if not (h.draft and _is_copy(self._spell(token).lower(), said.lower(), 1)):
            return False
        return _is_copy("".join(map(self._spell, h.draft.tokens)), said, _FEWEST_TOKENS - 1)

    def review(self, hypothesis: Hypothesis) -> Review:
        h = hypothesis
        # What the committed tokens translate is left out. Without attention, that may be anything.
        done = numpy.flatnonzero((attention(h)[: h.early] > TRANSLATED).any(axis=0))
        first = max(done.tolist(), default=len(h.pieces)) + 1 if h.early else 0
        if self._has_failed(h):
            return
        least = self._faults(h, h.early, first) if first + 1 < len(h.pieces) else 0
        for policy in self._policies:
            if not least:
                break
            retry = yield Retry(range(first, len(h.pieces)), policy)
            # A small gain is no reason: this model may always give its source little attention.
            if (faults := self._faults(retry)) <= least / 2 and not self._has_failed(retry):
                rows = numpy.pad(attention(retry), ((0, 0), (first, 0)))
                h.replace(h.early, len(h.target), retry.target, list(rows))
                least = faults
        if not h.early and _is_nonsense("".join(map(self._spell, h.target)), " ".join(h.pieces)):
            h.replace(0, len(h.target), [], [])
            self._untranslated = " ".join(h.pieces)

    def correct(self, text: str, read: int, is_last: bool) -> str:
        return text + self._untranslated * is_last

    def _has_failed(self, h: Hypothesis) -> bool:
        return any(UNTRANSLATED in self._spell(token) for token in h.target[-1:])
