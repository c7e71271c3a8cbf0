"""Notices a translation that is none: unrelated text, a repeated phrase, or a copy of the source.

A model is most prone to these when it is given a long sentence whole. So the sentence is decoded
again from its start, word by word, under a simultaneous policy.
"""

import re
from collections.abc import Callable, Sequence

from simulwait.core.checks import UNTRANSLATED, Check, Retry, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.policy import Policy
from simulwait.core.words import UNSPACED
from simulwait.text.checks.alignment import attention, open_source, splice
from simulwait.text.checks.spans import ADDRESS

# T5 gives about half of its attention to the source's words, and under a tenth when it invents.
_LEAST_ATTENTION = 0.24
_FEWEST_TOKENS = 4  # Fewer prove nothing.
_MOST_REPEATED = 0.3  # the share of triples of tokens that have occurred before
_MOST_COPIED = 0.7  # the share of words in small letters; a name may stay as it is
_LEAST_LENGTH = 0.45  # against the source's, where no attention can show what is missing
_MOST_LENGTH = 4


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


class Inventions(Check):
    """The check that has a sentence translated again if its translation seems invented. Where
    that gives only nonsense, the reader gets the source's own words."""

    def __init__(
        self, spell: Callable[[Token], str], attends: bool, policies: Sequence[Policy]
    ) -> None:
        self._spell, self._attends, self._policies = spell, attends, policies
        self._untranslated = ""

    def faults(self, h: Hypothesis, start: int = 0, first: int = 0) -> float:
        """Above 0 if the target from ``start`` on does not translate the source from ``first``."""
        source = h.pieces[first:]
        texts, said = [self._spell(token) for token in h.target[start:]], " ".join(source)
        written = "".join(texts)
        faults = float(not start and _is_nonsense(written, said))
        if not self._attends and len(source) >= 2 * _FEWEST_TOKENS and not UNSPACED.search(written):
            faults += len(written) < _LEAST_LENGTH * len(said)
        if len(texts) < _FEWEST_TOKENS and len(source) < 2 * _FEWEST_TOKENS:
            return faults
        if self._attends and texts:
            faults += max(0, 1 - attention(h)[start:].sum(axis=1).mean() / _LEAST_ATTENTION)
        faults += _repeated(texts) > _MOST_REPEATED + _repeated(source)
        return faults + _is_copy(written, said, _FEWEST_TOKENS)

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        """A model that has begun to copy goes on with it. So a copy is not committed."""
        h, said = hypothesis, " ".join(hypothesis.pieces[: hypothesis.read])
        if not (h.draft and _is_copy(self._spell(token).lower(), said.lower(), 1)):
            return False
        return _is_copy("".join(map(self._spell, h.draft.tokens)), said, _FEWEST_TOKENS - 1)

    def review(self, hypothesis: Hypothesis) -> Review:
        h, positions = hypothesis, open_source(hypothesis)
        if self._has_failed(h):
            return
        least = self.faults(h, h.early, positions.start) if len(positions) > 1 else 0
        for policy in self._policies:
            if not least:
                break
            retry = yield Retry(positions, policy)
            # A small gain is no reason: this model may always give its source little attention.
            if (faults := self.faults(retry)) <= least / 2 and not self._has_failed(retry):
                splice(h, h.early, len(h.target), retry, positions)
                least = faults
        texts = [self._spell(token) for token in h.target]
        if _repeated(texts[h.early :]) > 2 * _MOST_REPEATED + _repeated(h.pieces):  # It is cut.
            stop = next(n for n in range(h.early, len(texts)) if _repeated(texts[h.early : n + 3]))
            h.replace(stop, len(texts), [], [])
        if not h.early and _is_nonsense("".join(map(self._spell, h.target)), " ".join(h.pieces)):
            h.replace(0, len(h.target), [], [])
            self._untranslated = " ".join(h.pieces)

    def correct(self, text: str, read: int, is_last: bool) -> str:
        return text + self._untranslated * is_last

    def _has_failed(self, h: Hypothesis) -> bool:
        return any(UNTRANSLATED in self._spell(token) for token in h.target[-1:])
