"""Makes a draft use the glossary's terms, where the model has not copied them by itself."""

import re
from difflib import SequenceMatcher

from simulwait.pretrained.assembly import Assembly, DraftedWord
from simulwait.pretrained.glossary import Term
from simulwait.pretrained.words import Unit

_LEAST_EVIDENCE = 0.35
_LEAST_COMMON = 5  # letters in a row that make a word a garbled copy of a term


def _evidence(word: DraftedWord, term: Term) -> float:
    """1 for a garbled copy of the term. Otherwise the share of its attention that the word's first
    piece gives to the term; a later piece already looks at the next source word."""
    common = SequenceMatcher(None, word.unit.text, term.target).find_longest_match().size
    if common >= max(_LEAST_COMMON, len(term.target) / 2) and term.target not in word.unit.text:
        return 1
    if not word.weights or not word.weights[0].any():
        return 0
    return float(word.weights[0][term.positions].sum() / word.weights[0].sum())


class TermForcer:
    """Puts the glossary's missing terms into one draft."""

    def __init__(self, target: Assembly) -> None:
        self._target = target
        self._fixed = 0  # The drafted words up to the last forced term, which must stay.

    def _lacking(self) -> list[Term]:
        glossed = self._target.source.glossed
        return glossed.lacking(self._target.text()) if glossed.terms else []

    def replace_one(self) -> Term | None:
        """Puts a missing term in the place of the word that is most likely its wrong translation.
        The words after it are dropped, to be drafted again."""
        drafted = self._target.drafted
        for term in self._lacking():
            scores = [_evidence(word, term) for word in drafted[self._fixed :]]
            if scores and max(scores) > _LEAST_EVIDENCE:
                del drafted[self._fixed + scores.index(max(scores)) :], self._target.open[:]
                self._insert(term, len(drafted))
                return term
        return None

    def insert_missing(self) -> None:
        """Puts each missing term before the word that attends to it most, or else at the end."""
        drafted = self._target.drafted
        for term in self._lacking():
            scores = [_evidence(word, term) for word in drafted]
            self._insert(term, scores.index(max(scores)) if any(scores) else len(drafted))

    def _insert(self, term: Term, place: int) -> None:
        """The model may have written the term's first words already."""
        target, words = self._target, term.target.split()
        before = "".join(unit.text for unit in target.units()[: len(target.committed) + place])
        begun = (
            n for n in range(1, len(words)) if re.search(" ".join(term.forms[:n]) + " $", before)
        )
        text = " ".join(words[max(begun, default=0) :])
        pieces = target.source.format.pieces.of_target(text, is_first=not before)
        attention = target.no_attention()
        attention[term.positions[-1]] = 1
        unit = Unit(text + " " * target.is_spaced, pieces)
        target.drafted.insert(place, DraftedWord(unit, 0.0, attention))
        self._fixed = len(target.drafted)
