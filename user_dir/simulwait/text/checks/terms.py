"""A glossary term stays in the translation, even if another check replaces the words around it."""

from collections.abc import Callable, Sequence
from functools import cache

from simulwait.core.checks import UNTRANSLATED, Check

# For some source words and a target text, it gives the terms that the text does not have.
Lacking = Callable[[Sequence[str], str], list[str]]


class Terms(Check):
    """The check that adds a lost term. It keeps the ``glossary`` that its first word finds."""

    def __init__(self, glossary: Callable[[], Lacking]) -> None:
        self._glossary, self._text = cache(glossary), ""

    def show(self, text: str, number: int, has_ended: bool) -> str:
        self._glossary()
        return text

    def correct(self, text: str, read: int, is_last: bool) -> str:
        self._text += text
        return text

    def missing(self) -> list[str]:
        return [] if UNTRANSLATED in self._text else self._glossary()(self.words, self._text)
