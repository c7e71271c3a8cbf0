"""Writes in digits the numbers that Parakeet spells out, as it often does when it hears them live.

Captions are easier to read so, and a translator garbles "nineteen seventy five".
"""

import re
from bisect import bisect_right
from decimal import Decimal
from itertools import accumulate

from babel.numbers import format_decimal

from simulwait.live.speech.transcriber import TimedWord, all_tokens
from simulwait.text.numerals import Notation

_CENTURIES = range(13, 21)  # An English year is said in two halves. Up to 12, they may be a time.
_IN_DIGITS, _GROUPED, _COMPACT = 13, 10**4, 10**6  # the least numbers that are written so


def with_digits(words: list[TimedWord], notation: Notation) -> list[TimedWord]:
    """The words of a number become one word. It keeps their tokens, so that Parakeet reads its own
    text when they are committed."""
    text, words = "".join(word.text for word in words), list(words)
    ends = list(accumulate(len(word.text) for word in words))
    for start, end, numeral in reversed(_numbers(text, notation)):
        first, last = bisect_right(ends, start), bisect_right(ends, end - 1)
        parts = words[first : last + 1]
        written = f" {numeral}{text[end : ends[last]]}"
        least = min(part.probability for part in parts)
        words[first : last + 1] = [
            TimedWord(written, all_tokens(parts), parts[0].start, parts[-1].end, least)
        ]
    return words


def _numbers(text: str, notation: Notation) -> list[tuple[int, int, str]]:
    """The start, the end and the numeral of each number that is to be written in digits."""
    found: list[tuple[int, int, str]] = []
    for start, end, numeral in notation.spelled(text):
        words, value = text[start:end].split(), notation.value(numeral)
        if value is None or text[start - 1 : start] != " ":  # It is an ordinal, or in a word.
            continue
        follows = found and found[-1][1] + 1 == start
        if follows and notation.language == "en" and _is_year(found[-1][2], numeral):
            found[-1] = found[-1][0], end, found[-1][2] + numeral
            continue
        # "A hundred" and "millions" stay in words.
        is_vague = any(re.fullmatch("100+", n) for _, _, n in notation.spelled(words[0]))
        if not is_vague and (value >= _IN_DIGITS or value % 1):
            found.append((start, end, _written(value, notation) or numeral))
    return found


def _is_year(first: str, second: str) -> bool:
    return first in map(str, _CENTURIES) and len(second) == 2 and second.isdigit()


def _written(value: Decimal, notation: Notation) -> str | None:
    if value >= _COMPACT and not value % (_COMPACT // 10):
        return notation.compact(value)
    return format_decimal(value, locale=notation.locale) if value >= _GROUPED else None
