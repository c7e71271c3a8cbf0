"""Tells when a translation's other digits say the same as a numeral of the source."""

import re
from typing import NamedTuple

from simulwait.text.numerals import digits, is_scale

_CLOCK = re.compile(r"(?::(\d\d))? ?(?:[ap]\.?m\b|o.clock)", re.IGNORECASE)
_AFTER_HOUR = re.compile(r"[:時]| ?h\b")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d+")
_IMPERIAL = re.compile(r"[ -]?(?:mile|mph|f[eo]*t|inch|yard|pound|lb|ounce|oz|acre|gal|deg|°|sq)")
_METRIC = re.compile(
    r" ?(?:[kcm]?[mgl]\b|ha\b|°|kilo|[cz]enti|m[eè]t|gra|lit|he[ck]t|deg|qua|キロ)"
)
_OFTEN_IN_WORDS = 12


class SourceNumeral(NamedTuple):
    """A numeral of the source, with the text around it."""

    key: tuple[int, int]  # the number of its word, and its place in that
    text: str
    word: str
    after: str  # the rest of its word, and the next word if that has been read

    @property
    def digits(self) -> str:
        return digits(self.text)

    @property
    def is_large(self) -> bool:
        return len(self.digits) > 4 or is_scale(self.after)

    @property
    def may_become_words(self) -> bool:
        """As "3" becomes "drei", and "24/7" becomes "rund um die Uhr"."""
        if self.text == "24":
            return self.after.startswith(("/7", " hour", "-hour"))
        return self.text.isdecimal() and len(self.text) < 3 and int(self.text) <= _OFTEN_IN_WORDS

    def converts_to(self, written: str, after: str) -> bool:
        """Whether these digits, with the text ``after`` them, are it in another scale or unit, on
        the clock, or in a date."""
        own = self.digits
        if own.strip("0") == written.strip("0") and (is_scale(self.after) or is_scale(after)):
            return True
        if _IMPERIAL.match(self.after) and _METRIC.match(after.lower()):
            return True
        if (clock := _CLOCK.match(self.after)) and len(own) <= 4:
            hour, minutes = (own[:-2], own[-2:]) if len(own) > 2 else (own, clock[1] or "00")
            hours = {f"{h:0{size}}" for h in (int(hour), (int(hour) + 12) % 24) for size in (1, 2)}
            return any(written in (h, h + minutes) for h in hours)
        if _DATE.fullmatch(self.text) or _AFTER_HOUR.match(after):
            return written.lstrip("0") in (part.lstrip("0") for part in self.text.split("."))
        short, long = sorted((own, written), key=len)
        is_year = len(short) == 2 and long in (f"19{short}", f"20{short}")
        return is_year or short.lstrip("0") == long.lstrip("0")
