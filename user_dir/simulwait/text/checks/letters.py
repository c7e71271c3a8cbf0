"""Restores a letter that the model's vocabulary lacks, as T5's lacks Ä, Ö and Ç."""

import re
from collections.abc import Callable
from functools import cache
from itertools import product

from simulwait.core.checks import UNKNOWN, Check

_WORD = re.compile(rf"[^\W\d_]*{UNKNOWN}(?:[^\W\d_]|{UNKNOWN})*")
_COMMON_WORDS = 5000  # Their letters are the language's alphabet.
_MOST_GAPS = 3  # in one word
_SHORTEST_STEM = 3
_LEAST_ALONE = 1e-3  # the frequency of a word of one letter, such as French À at the start


@cache
def _frequencies(language: str) -> dict[str, float]:
    """Of the language's words, in small letters and with the most frequent first."""
    import wordfreq

    if language not in wordfreq.available_languages("small"):
        return {}
    return wordfreq.get_frequency_dict(language, "small")


@cache
def _alphabet(language: str) -> list[str]:
    common = "".join(list(_frequencies(language))[:_COMMON_WORDS])
    return sorted(filter(str.isalpha, set(common)))


class Letters(Check):
    """The model writes <unk> for such a letter. The right one makes the most frequent word."""

    def __init__(self, language: str, knows: Callable[[str], bool]) -> None:
        self._language, self._knows = language, knows
        self._has_begun = False

    def correct(self, text: str, read: int, is_last: bool) -> str:
        text = _WORD.sub(self._restore, text) if UNKNOWN in text else text
        self._has_begun |= bool(text)
        return text

    def _restore(self, found: re.Match[str]) -> str:
        word, frequencies = found[0], _frequencies(self._language)
        is_stray = len(word) == 1 and (self._has_begun or found.start())
        if (gaps := word.count(UNKNOWN)) > _MOST_GAPS or is_stray:
            return word
        letters = (case for small in _alphabet(self._language) for case in (small, small.upper()))
        lacking = [letter for letter in letters if not self._knows(letter)]
        template = word.replace(UNKNOWN, "{}")
        spellings = [template.format(*choice) for choice in product(lacking, repeat=gaps)]
        # A capital in the middle of a word is right only among capitals.
        spellings = [s for s in spellings if s[1:].islower() or s.isupper() or s.islower()]
        least = _LEAST_ALONE if len(word) == 1 else 0
        # A compound that the list lacks is shortened until it is a word.
        shortest = max(word.rindex(UNKNOWN) + 1, min(len(word), _SHORTEST_STEM - 1))
        for length in range(len(word), shortest - 1, -1):
            scores = [frequencies.get(spelling[:length].casefold(), 0) for spelling in spellings]
            if scores and max(scores) > least:
                return spellings[scores.index(max(scores))]
        return word
