"""Finds the spans that have one right rendering. The same patterns read a source and a target."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import regex

from simulwait.core.checks import UNKNOWN
from simulwait.core.words import UNSPACED
from simulwait.text.checks.quantities import Quantity
from simulwait.text.numerals import CURRENCIES, Notation

# In the patterns, \w is a digit or a letter with case. So no span runs on into Japanese text.
_PATH = r"[!-;=?-~]*[a-z0-9_/=#-]"  # A mark at its end belongs to the sentence.
_ENDINGS = "com|org|net|edu|gov|info|io|app|biz|dev|pdf|txt|csv|html|docx?|xlsx?|pptx?|jpg|png|zip"
# A URL, an e-mail address, or a bare name such as bank.de or report.pdf. Without a path, a
# country's ending must be in small letters, because "late.It was" has only lost a space.
_ADDRESS = rf"""(?<![\w.+-])(?:
    (?:[a-z][\w+-]*://|www\.){_PATH} | [\w.+-]+@[\w-]+(?:\.[\w-]+)+
    | (?:[\w-]+\.)+(?:[a-z]{{2}}/{_PATH}
        | (?:{_ENDINGS}|(?<=[a-z][\w-]\.)(?-i:[a-z]{{2}}))(?![\w])(?:/(?:{_PATH})?)?))"""
# A placeholder, a mention or a hashtag. A model without { and } garbles them, as in "Tages}".
_CODE = rf"""(?<![\w])`[^`]{{1,60}}` | \$?\{{+\ ?[\pL\d_.:-]{{0,40}}\ ?[}}<{UNKNOWN}]+
    | (?<![^\s(])[\w{UNKNOWN}]+\}}+ | (?<![\w%])[@\#][a-z][\w]+
    | (?<![\w%])%(?:\d\$[sdif]?|(?:\([\w]+\))?[.\d]*[sdif](?![\w]))"""
# The two ends of a stretch of HTML or Markdown. A model without < writes "Speichern/b>".
_OPENING = rf"""[<{UNKNOWN}](?P<tag>[a-z][\w]*)(?:\ [\w-]+=[^<>]{{1,300}})?\ ?/?>
    | (?<![\w*])\*\*(?=\pL|\d) | \[(?=[^][]{{1,80}}\])"""
_CLOSING = rf"[<{UNKNOWN}]?/(?P<tag>[a-z][\w]*)> | (?<=[^\s*])\*\*(?![\w*]) | \](?:\(\S+?\))?"
_SPELLED = "\ue001"  # It hides each letter of a number that is written in words.
_WORD_END = r"(?!(?<=\p{Cased})\p{Cased})"
_QUANTITY = rf"""(?P<sign>(?<![^\s(])[-−–] | \b(?:minus|moins|menos?)\ (?:d[ei]\ )?)?
    (?:(?P<currency>[$£€¥₹]|\b(?:{"|".join(CURRENCIES)}))(?P<gap>\s?))?
    (?P<before>\L<periods_before>\ ?)?
    (?P<figure>{_SPELLED}+
        | (?:[1-9]\d?\d?(?:\s\d{{3}}(?!\d))+|\d+)
          (?:(?:[.,:] | (?:\.|er)?/(?!\d+[.,]\d{{3}}\b) | \ ?h\ ?(?=\d\d?\b))\d+)*)
    (?P<period>\ ?(?:[ap]\.\ ?m|pm|\L<morning>|(?-i:AM))\b
        | (?:\ ?(?:uhr|h|heures?))?\ (?:\L<periods>|o.clock)\b)?
    (?P<scale>(?:[\s-]?\L<scales>{_WORD_END}(?:(?<![a-z])\ ?\d+)?)+)?
    (?:(?P<link>\.?[\s-]?(?:de\ |d['’])?)
        (?P<unit>\L<units>(?:(?<=\pL{{4}})\p{{Ll}}{{1,2}})??){_WORD_END}(?!/))?"""
_FIELDS = "sign", "currency", "gap", "before", "figure", "period", "scale", "link", "unit"
_LONGEST = 400  # characters of a span that is still waited for


class Span(NamedTuple):
    """A part of a text that has one right rendering."""

    kind: str  # address, code, opening or closing mark, name, or quantity
    text: str
    start: int
    tag: str = ""  # the name of a mark of HTML
    quantity: Quantity | None = None
    is_spelled: bool = False  # whether it is a number in words

    @property
    def is_markup(self) -> bool:
        """Whether it opens or closes a stretch of text."""
        return self.kind in ("opening", "closing")

    @property
    def is_compound(self) -> bool:
        """Whether it is a number of several words. A lone "hundred" has many free translations."""
        words = self.quantity.fields["figure"] if self.quantity and self.is_spelled else ""
        return bool(re.search(r"\w[ -]\w", words))


def _compile(pattern: str, **lists: Iterable[str]) -> regex.Pattern:
    return regex.compile("(?ix)" + pattern.replace(r"\w", r"\p{Cased}\d_"), **lists)


ADDRESS = _compile(_ADDRESS)


class Finder:
    """Finds the spans of one language. ``names`` is a pattern for the names that count as spans."""

    def __init__(self, language: str, names: str) -> None:
        self.notation = notation = Notation(language)
        kinds = {"address": _ADDRESS, "code": _CODE, "opening": _OPENING, "closing": _CLOSING}
        kinds |= {"name": f"(?-i:{names or '(?!)'})", "quantity": _QUANTITY}
        pattern = "|".join(f"(?P<{kind}>{part})" for kind, part in kinds.items())
        lists: dict[str, Iterable[str]] = {
            "scales": notation.scales,
            "units": notation.units,
            "periods": notation.day_periods,
            "periods_before": [*filter(UNSPACED.match, notation.day_periods), "\0"],
            "morning": ["am" if language == "en" else "\0"],  # In German it is a preposition.
        }
        self._whole = _compile(pattern, **lists)
        # No text has this pattern's last character, so it can only match in part. A long number in
        # words may go on after a short word, as in "hundred and ten".
        more = rf"(?:(?<={_SPELLED}{{5}})\ \pL{{1,3}}\ ?)?"
        self._open = _compile(rf"(?:{pattern}){more}\x00", **lists)

    def _hide_spelled(self, text: str) -> tuple[str, dict[int, str]]:
        """The text without its numbers in words, and the numeral for the place of each."""
        numerals, spelled = {}, self.notation.spelled(text := text.replace(_SPELLED, "?"))
        taken = [range(*match.span()) for match in self._whole.finditer(text)] if spelled else []
        for start, end, numeral in spelled:
            # The word may lie in another span, or be a unit after a numeral, as in "5 milles".
            is_unit = re.fullmatch("100+", numeral) and re.search(r"\d $", text[:start])
            if not (is_unit or any(start in span for span in taken)):
                text = text[:start] + _SPELLED * (end - start) + text[end:]
                numerals[start] = numeral
        return text, numerals

    def settled(self, text: str) -> int:
        """The length of the first words, in which no more text could change a span or make one."""
        skipped = max(0, len(text) - _LONGEST)
        match = self._open.search(self._hide_spelled(text[skipped:])[0], partial=True)
        start = skipped + match.start() if match else len(text)
        if start == len(text) or re.fullmatch(r"[A-Za-z]\d+ ", text[max(0, start - 1) :]):
            return len(text)  # A name such as B12 takes no unit.
        start = text.rfind(" ", 0, start) + 1
        for span in reversed(self.spans(text)):  # The $ of "5 $" might also begin "$ 6".
            if span.start < start < span.start + len(span.text):
                start = text.rfind(" ", 0, span.start) + 1
        return start

    def spans(self, text: str) -> list[Span]:
        """The spans of a text, in their order."""
        spans, (hidden, numerals) = [], self._hide_spelled(text)
        for match in self._whole.finditer(hidden):
            span = Span(match.lastgroup, text[slice(*match.span())], match.start(), match["tag"])
            if match["figure"]:
                fields = {name: text[slice(*match.span(name))] for name in _FIELDS}
                numeral = numerals.get(match.start("figure"), "")
                quantity = Quantity(fields, numeral or fields["figure"], self.notation)
                span = span._replace(quantity=quantity, is_spelled=bool(numeral))
            spans.append(span)
        return spans


finder = cache(Finder)
