"""The sounds of a speaker who hesitates are not shown to the model."""

import re

from simulwait.core.checks import Check
from simulwait.text.marks import FINAL_MARKS, has_stop

# Each language has its own: "um" is a word in German and in Portuguese.
FILLERS = {
    "en": "u+m+|u+h+m*|e+rm+|er",
    "de": "ä+h+m*|öh+m*|e+hm+",
    "fr": "h?euh+",
    "es": "e+hm+|em+",
    "it": "e+hm+|u+hm+",
    "nl": "e+hm*|u+hm*",
    "ru": "э+м*|э-э",
}


class Fillers(Check):
    """The check that hides words such as "um" from the model."""

    def __init__(self, language: str) -> None:
        self._filler = re.compile(
            f"(?:{FILLERS[language]})(?:[,…]|\\.\\.+|([{FINAL_MARKS}]))?", re.IGNORECASE
        )
        self._owes_capital = False

    def show(self, text: str, number: int, has_ended: bool) -> str:
        # ER is a name, and "um" after a numeral stands for µm.
        is_unit = number and self.words[number - 1][-1].isdecimal() and not text.endswith(",")
        if (found := self._filler.fullmatch(text)) and not (text.isupper() or is_unit):
            is_first = number == 0 or has_stop(self.words[number - 1])
            self._owes_capital |= is_first and text[0].isupper()
            return "" if self._owes_capital else found[1] or ""
        owes, self._owes_capital = self._owes_capital, False
        return text[:1].upper() + text[1:] if owes else text
