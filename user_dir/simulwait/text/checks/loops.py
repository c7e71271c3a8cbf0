"""Cuts short a loop inside a word, such as "reeeeeeeee", unless the source has one too."""

import re

from simulwait.core.checks import Check

_LOOP = re.compile(r"([^\W\d]\S{0,11}?)\1{4,}")
_DRAWN_OUT = re.compile(r"(\S{1,12}?)\1{2}")  # as in "sooo" or "hahaha"
_DRAWN_OUT_COPIES = 4


class Loops(Check):
    """The check that cuts short a repetition inside a word."""

    def correct(self, text: str, read: int, is_last: bool) -> str:
        if len(text) < 5 or not _LOOP.search(text):
            return text
        words = (word for word in self.words[:read] if not any(map(str.isdecimal, word)))
        copies = _DRAWN_OUT_COPIES if any(map(_DRAWN_OUT.search, words)) else 1
        return _LOOP.sub(lambda found: found[1] * copies, text)
