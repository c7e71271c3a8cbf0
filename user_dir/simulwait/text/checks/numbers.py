"""A numeral keeps the source's value, and gets the target's notation.

True conversions are left alone: "3 pm" to "15 Uhr", "ten" to "10", "1,500,000" to "1,5 Millionen".
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from simulwait.core.checks import Check
from simulwait.text.checks.addresses import ADDRESS
from simulwait.text.checks.conversions import SourceNumeral
from simulwait.text.numerals import NUMERAL, Notation, digits, is_scale

_WRITTEN = re.compile(rf"{NUMERAL.pattern}(?: \d{{3}}(?:[.,]\d+)?(?!\d))*")  # 1 250 is one.
_UNFINISHED = re.compile(rf"({_WRITTEN.pattern})([.,]?| )$")
_AMOUNT = re.compile(r"[$£€¥%]|\bper ?cent")
_NUMBER_WORD = re.compile(
    r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|half|dozen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ie)|hundred|thousand|decade|century)",
    re.IGNORECASE,
)
_MYRIADS = re.compile("[万萬億亿兆만억]")  # 266.5 million is 2億6650万, which has other digits.
_LONGEST_RUN = 6  # numerals that may be written as one; each wide digit is a word of its own
_LEAST_SIMILARITY = 0.5  # of a slip's digits to the right ones


class Numbers(Check):
    """The check that corrects a translation's numerals, and adds those that are missing."""

    def __init__(self, source: Notation, target: Notation) -> None:
        self._source, self._target = source, target
        self._previous = ""  # the text that was last given out
        self._held = ""
        self._placed: frozenset[tuple[int, int]] = frozenset()

    def _numerals(self, read: int) -> Iterator[SourceNumeral]:
        words = self.words[:read]
        for n, word in enumerate(words):
            if not word.isalpha() and not ADDRESS.search(word):
                for found in NUMERAL.finditer(word):
                    after = " ".join([word[found.end() :], *words[n + 1 : n + 2]])
                    yield SourceNumeral((n, found.start()), found[0], word, after)

    def correct(self, text: str, read: int, is_last: bool) -> str:
        text, self._held = self._held + text, ""
        if not NUMERAL.search(text) or not (known := list(self._numerals(read))):
            self._previous = text
            return text
        # A numeral that is not yet right waits for the next word, which may complete it.
        last = None if is_last else _UNFINISHED.search(text)
        if last and not (last[2] == " " and self._same_digits(last[1], known)):
            text, self._held = text[: last.start()], last[0]
        corrected = _WRITTEN.sub(lambda found: self._corrected(found, known, read), text)
        self._previous = text or self._previous
        return corrected

    def _same_digits(self, text: str, known: list[SourceNumeral]) -> list[SourceNumeral]:
        """The source's numeral with these digits, or a few in a row, as in 10:30."""
        runs = (
            known[n : n + size] for size in range(1, _LONGEST_RUN + 1) for n in range(len(known))
        )
        same = [run for run in runs if "".join(own.digits for own in run) == digits(text)]
        return min(same, key=lambda run: run[0].key in self._placed, default=[])

    def _corrected(self, found: re.Match[str], known: list[SourceNumeral], read: int) -> str:
        text, after = found[0], found.string[found.end() :]
        if same := self._same_digits(text, known):
            self._placed |= {own.key for own in same}
            return text if same[1:] or self._is_right(text, same[0]) else self._spell(same[0])
        parts = text.split()
        if parts[1:] and all(self._same_digits(part, known) for part in parts):
            return NUMERAL.sub(lambda part: self._corrected(part, known, read), text)
        if words := {own.key[0] for own in known if own.converts_to(digits(text), after)}:
            self._placed |= {own.key for own in known if own.key[0] in words}
            return text
        source = " ".join(self.words[:read])
        if _MYRIADS.search(self._previous + found.string + source):
            self._placed |= {own.key for own in known if own.is_large or _MYRIADS.search(source)}
            return text
        # A round number may stand in the source as a word, which is known only in English.
        may_be_spelled = self._source.language != "en" or _NUMBER_WORD.search(source)
        if may_be_spelled and len(digits(text).rstrip("0")) < 3:
            return text
        scored = [
            (SequenceMatcher(None, own.digits, digits(text)).ratio(), own)
            for own in known
            if own.key not in self._placed
        ]
        if not scored or (best := max(scored, key=lambda pair: pair[0]))[0] < _LEAST_SIMILARITY:
            return text
        self._placed |= {best[1].key}
        return self._spell(best[1])

    def _is_right(self, text: str, own: SourceNumeral) -> bool:
        """``text`` has the digits of ``own``, so only its separators can be wrong."""
        if (text + own.text).isdecimal() or (value := self._source.value(own.text)) is None:
            return True
        written = self._target.value(text)
        is_amount = _AMOUNT.search(own.word + own.after) or is_scale(own.after)
        # After a name, as in iOS 12.1, it is no decimal fraction.
        before = self.words[own.key[0] - 1] if own.key[0] > 1 else ""
        is_label = (before != before.lower() or own.word[0].isalpha()) and not is_amount
        return written == value or (text == own.text and written is None and is_label)

    def _spell(self, own: SourceNumeral) -> str:
        return self._source.convert(own.text, self._target)

    def missing(self) -> list[str]:
        known = list(self._numerals(len(self.words)))
        placed = {own.digits for own in known if own.key in self._placed}
        unplaced = (own for own in known if own.digits not in placed)
        lost = {own.key[0]: own for own in unplaced if not own.may_become_words}
        texts = []
        for own in lost.values():
            scale = own.after.split()[:1] if own.after[:1] == " " and is_scale(own.after) else []
            words = own.word.replace(own.text, self._spell(own)), *scale
            texts.append(" ".join(words).strip("\"'“”‘’()[].,;:!?"))
        return [f"({', '.join(dict.fromkeys(texts))})"] if texts else []
