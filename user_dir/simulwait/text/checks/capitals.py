"""A sentence in capitals is shown to the model in normal case."""

import re
from collections.abc import Callable

from simulwait.core.checks import Check
from simulwait.text.checks.spans import ADDRESS
from simulwait.text.marks import has_stop

_SHOUTED_WORDS = 3  # Fewer may be abbreviations, as in "US GDP grew".
_LETTERS = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")


class Capitals(Check):
    """``size`` counts the model's pieces for a word. A word's usual spelling has the fewest, so
    LONDON becomes London, and NATO stays as it is."""

    def __init__(self, size: Callable[[str], float]) -> None:
        self._size = size

    def show(self, text: str, number: int, has_ended: bool) -> str | None:
        if not text.isupper() or ADDRESS.search(text):
            return text
        if any(word != word.upper() and not ADDRESS.search(word) for word in self.words):
            return text
        shouted = sum(sum(map(str.isupper, word)) > 1 for word in self.words)
        if shouted < _SHOUTED_WORDS and not has_ended:
            return None if shouted else text
        # After "the", a word that the model also knows in capitals is no pronoun: THE US, THE WHO.
        word = text.rstrip(".,;:!?")
        if number and self.words[number - 1] == "THE" and self._size(word) == 1:
            return text
        text = _LETTERS.sub(self._usual, text)
        if number == 0 or has_stop(self.words[number - 1]):
            text = re.sub(r"\w", lambda first: first[0].upper(), text, count=1)
        return text

    def _usual(self, found: re.Match[str]) -> str:
        word = found[0]
        if re.match(r"I\b", word):
            return word.capitalize()
        return min(word.lower(), word.capitalize(), word, key=self._size)
