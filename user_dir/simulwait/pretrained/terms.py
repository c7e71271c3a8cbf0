"""Makes a draft use the glossary's terms, where the model has not copied them by itself."""

from collections.abc import Iterator

from simulwait.pretrained.assembly import Assembly, DraftedWord
from simulwait.pretrained.glossary import Term
from simulwait.pretrained.words import Unit

_LEAST_SHARE = 0.35


def _share(word: DraftedWord, term: Term) -> float:
    """How much of its attention to the source the word's first piece gives to the term. A later
    piece already looks at the next source word."""
    if not word.weights or not word.weights[0].any():
        return 0
    return float(word.weights[0][term.positions].sum() / word.weights[0].sum())


class TermForcer:
    """Puts the glossary's missing terms into one draft."""

    def __init__(self, target: Assembly) -> None:
        self._target = target
        self._fixed = 0  # The drafted words up to the last forced term, which must stay.

    def _missing(self) -> Iterator[Term]:
        terms = self._target.source.glossed.terms
        text = self._target.text().casefold() if terms else ""
        for term in terms:
            if (wanted := term.target.casefold()) in text:
                text = text.replace(wanted, " ", 1)
            else:
                yield term

    def replace_one(self) -> Term | None:
        """Puts a missing term in the place of the word that attends to it most. The words after
        it are dropped, to be drafted again."""
        drafted = self._target.drafted
        for term in self._missing():
            shares = [_share(word, term) for word in drafted[self._fixed :]]
            if shares and max(shares) > _LEAST_SHARE:
                del drafted[self._fixed + shares.index(max(shares)) :], self._target.open[:]
                self._append(term)
                return term
        return None

    def append_missing(self) -> None:
        for term in list(self._missing()):
            self._append(term)

    def _append(self, term: Term) -> None:
        target = self._target
        pieces = target.source.format.pieces.of_target(term.target, is_first=not target.units())
        attention = target.no_attention()
        attention[term.positions[-1]] = 1
        unit = Unit(term.target + " " * target.is_spaced, pieces)
        target.drafted.append(DraftedWord(unit, 0.0, attention))
        self._fixed = len(target.drafted)
