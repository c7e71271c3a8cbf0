"""A glossary term stays in the translation, even if another check cuts the words around it."""

from collections import Counter
from collections.abc import Callable, Sequence

from simulwait.core.checks import Check, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token


class Terms(Check):
    """It must come before the checks that change a translation. ``targets`` gives the
    translation of each term in some source words."""

    def __init__(
        self, spell: Callable[[Token], str], targets: Callable[[Sequence[str]], list[str]]
    ) -> None:
        self._spell, self._targets = spell, targets
        self._tokens: list[Token] = []  # The later checks change this list in place.
        self._first = ""

    def _text(self) -> str:
        return "".join(map(self._spell, self._tokens)).casefold()

    def review(self, hypothesis: Hypothesis) -> Review:
        self._tokens = hypothesis.target
        self._first = self._text()
        yield from ()

    def missing(self) -> list[str]:
        if (text := self._text()) == self._first:
            return []
        lost = []
        for term, count in Counter(self._targets(self.words)).items():
            had = min(count, self._first.count(term.casefold()))
            lost += [term] * (had - text.count(term.casefold()))
        return lost
