"""Chooses which of a glossary's terms go into Whisper's prompt, so that it spells them right."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher

_ROOM = 250  # bytes of the prompt, in UTF-8; Whisper needs at most one token for each
_ALIKE = 0.6  # how much a term must resemble what was heard, from 0 to 1


class PromptTerms:
    """The terms for Whisper's prompt.

    A short list is given whole. Of a long one, Whisper gets the terms that resemble its tentative
    words, and then the latest ones.
    """

    def __init__(self, terms: Iterable[str] = ()) -> None:
        self._all = list(terms)
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for term in self._all:
            self._by_start[term[:2].lower()].append(term)

    def prompt(self, tentative: str) -> str:
        heard, scores = tentative.lower(), {}
        for start in range(len(heard)):
            if start == 0 or heard[start - 1] == " " or not heard[start].isascii():
                for term in self._by_start.get(heard[start : start + 2], ()):
                    matcher = SequenceMatcher(None, term.lower(), heard[start:][: len(term)])
                    if (score := matcher.ratio()) >= _ALIKE:
                        scores[term] = score
        chosen, room = set(), _ROOM
        for term in [*sorted(scores, key=scores.__getitem__, reverse=True), *self._all[:-100:-1]]:
            if term not in chosen and (size := len(term.encode()) + 2) <= room:
                chosen.add(term)
                room -= size
        return f" {', '.join(sorted(chosen))}." if chosen else ""
