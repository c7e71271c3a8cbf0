"""A glossary term stays in the translation, even if another check replaces the words around it."""

from collections.abc import Callable, Sequence

from simulwait.core.checks import UNTRANSLATED, Check


class Terms(Check):
    """``lacking`` gives the terms of some source words that a target text does not have."""

    def __init__(self, lacking: Callable[[Sequence[str], str], list[str]]) -> None:
        self._lacking, self._text = lacking, ""

    def correct(self, text: str, read: int, is_last: bool) -> str:
        self._text += text
        return text

    def missing(self) -> list[str]:
        return [] if UNTRANSLATED in self._text else self._lacking(self.words, self._text)
