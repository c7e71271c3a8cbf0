"""Carries numbers past a model that has seen few: the normalisation rule ``numbers``.

The model is shown a number that it does translate, and the source's own is put where it writes
that. One that it leaves out follows the sentence in brackets. The stand-ins are those that a model
of small_parallel_enja knows.
"""

import math
import re
import unicodedata
from copy import deepcopy
from dataclasses import dataclass

RULE = "numbers"

# A number that the model knows, and how it is best shown to it. The first ones stand in for others,
# because with them it least often loses the noun that they count.
_KNOWN = {"5": "five", "7": "7", "6": "six", "2": "two", "1": "one", "3": "three", "4": "four"}
_KNOWN |= {number: number for number in ("8", "10", "20", "30", "50", "100")}
_STAND_INS, _LARGE_STAND_INS = ("7", "5", "6", "2"), ("100", "50", "30", "20")
_MULTIPLES = {"hundred", "thousand", "million", "billion", "trillion"}
_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: str(n) for n, word in enumerate(_WORDS.split(), 1)}
_SPELLED |= {"twenty": "20", "thirty": "30", "forty": "40", "fifty": "50"}
_YEAR = "1980"  # comes back as some other year, but with the word for "year"
_BEFORE_YEAR = {"in", "since", "by", "until", "till", "from", "before", "after", "of", "year"}

_NUMBER = re.compile(r"(?<![^\W\d_])\d+(?:[.,:]\d+)*(?:st|nd|rd|th|s)?(?!\w)|\w*\d\w*")
_NUMERAL = re.compile(r"[\d ]*\d[\d ]*|[一二三四五六七八] ")
_MAGNITUDE = re.compile("[十百千万億] ?")
_WIDE = {code: code + 0xFEE0 for code in b"0123456789"}


@dataclass
class _Number:
    text: str
    shown: str  # the digits that the model is expected to write
    position: int
    placed: bool = False
    multiple: tuple[str, int] | None = None  # such as "million" after it, with its position

    def whole(self, read: float) -> str:
        word, position = self.multiple or ("", read)
        return f"{self.text} {word}" if position < read else self.text

    def is_meant_by(self, digits: str) -> bool:
        only_it = set(digits.rstrip("0")) == {self.shown}  # the model may repeat it, or add zeros
        return (
            only_it
            or digits == self.shown
            or (self.shown == _YEAR and digits[0] == "1" and len(digits) > 2)
        )


class NumberKeeper:
    """Replaces one sentence's numbers with stand-ins, and puts them back into its translation."""

    def __init__(self) -> None:
        self._numbers: list[_Number] = []
        self._spelled: dict[str, int] = {}  # the numbers that the source has in words, and where
        self._previous = ""
        self._numeral, self._read = "", 0  # held back until it is complete

    def stand_in(self, word: str, position: int) -> str:
        """What the model is to read for a source word."""
        previous, self._previous = self._previous, word.lower()
        if (spelled := self._previous.rstrip(".,?!")) in _SPELLED:
            self._spelled.setdefault(digit := _SPELLED[spelled], position)
            if any(number.shown == digit for number in self._numbers):  # then it needs another
                return word.lower().replace(spelled, self._note(digit, previous, position))
        if spelled in _MULTIPLES and previous[-1:].isdigit() and self._numbers:
            self._numbers[-1].multiple = spelled, position
        if word.isalpha():
            return word
        return _NUMBER.sub(lambda match: self._note(match[0], previous, position), word)

    def _note(self, text: str, previous: str, position: int) -> str:
        text = re.sub(r"(?<=\d)(?:st|nd|rd|th|s)$", "", unicodedata.normalize("NFKC", text))
        taken = [number.shown for number in self._numbers if number.text != text]
        dated = previous in _BEFORE_YEAR or (previous in ("to", "and") and _YEAR in taken)
        if dated and re.fullmatch(r"1\d{3}|20\d\d", text):
            word = shown = _YEAR
        elif text in _KNOWN and text not in taken:
            word, shown = _KNOWN[text], text
        else:
            choices = _LARGE_STAND_INS if len(text) > 2 and ":" not in text else _STAND_INS
            shown = min(choices, key=[*taken, *self._spelled].count)
            word = _KNOWN[shown]
        self._numbers.append(_Number(text, shown, position))
        return word

    def forget(self, positions: int) -> None:
        self._spelled = {n: at for n, at in self._spelled.items() if at < positions}
        self._numbers = [number for number in self._numbers if number.position < positions]

    def restore(self, text: str, read: int) -> str:
        """A written piece's text, with the source's numbers in their places."""
        if not (self._numbers and self._numbers[0].position < read):
            return text
        if _NUMERAL.fullmatch(text):
            self._numeral, self._read = self._numeral + text, read
            return ""
        if self._numeral and _MAGNITUDE.fullmatch(text) and self._meant():
            return ""  # the number that is put here has its own
        return self._complete() + text

    def _meant(self) -> _Number | None:
        digits = "".join(str(int(unicodedata.numeric(c))) for c in self._numeral.replace(" ", ""))
        seen = [number for number in self._numbers if number.position < self._read]
        exact = [n for n in seen if n.shown == digits] or [n for n in seen if n.is_meant_by(digits)]
        is_spelled = any(position < self._read for position in self._spelled.values())
        if not (exact or is_spelled) and self._numeral.lstrip()[0].isdigit():  # a slip of the model
            exact = [number for number in seen if not number.placed]
        return next((number for number in exact if not number.placed), exact[-1] if exact else None)

    def _complete(self) -> str:
        number = self._meant() if self._numeral else None
        numeral, self._numeral = self._numeral, ""
        if not number:
            return numeral
        number.placed, text = True, number.whole(self._read)
        wide = text.isdecimal() and not numeral.isascii()
        return numeral.replace(numeral.strip(), text.translate(_WIDE if wide else {}))

    def rest(self) -> str:
        last = self._complete()
        placed = {number.text for number in self._numbers if number.placed}
        missing = dict.fromkeys(n.whole(math.inf) for n in self._numbers if n.text not in placed)
        return last + (f" ({', '.join(missing)})" if missing else "")

    def copy(self) -> "NumberKeeper":
        return deepcopy(self)
