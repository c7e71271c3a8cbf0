"""Sees that each span of the source arrives in the translation, with its value and in its place."""

import re
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import numpy

from simulwait.core.checks import Check, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.words import without_spaces
from simulwait.text.checks.alignment import TRANSLATED, attention
from simulwait.text.checks.quantities import Quantity
from simulwait.text.checks.spans import Finder, Span
from simulwait.text.checks.stand_ins import StandIn

_WORD_START = re.compile(r"[^\s\"'“”‘’()\[\]\u3001-\uffff]{0,20}$")  # as "COVID-" is before "19"
_IDIOMS = {0, 1, 2, 12, 24}  # These may become other words: "both", "noon", "around the clock".
_SMALL = {*range(13), 24}  # These often become words.


@dataclass(frozen=True, eq=False)
class Due:
    """A span of the source, which the translation owes."""

    span: Span
    word: int  # the number of the source word in which the model reads it
    expected: str  # what the model writes if it copies what it is shown
    addition: str  # what is added if the span is lost; nothing if the model may reword it

    def is_among(self, numbers: set[int]) -> bool:
        """Whether it is one of the numbers, or has one as a part and no larger part, as 24/7."""
        quantity = self.span.quantity
        parts = ([quantity.total] if quantity.total else quantity.parts) if quantity else []
        return not numbers.isdisjoint(parts) and max(parts) <= max(numbers)


class Arrival(Check):
    """The check of spans. A wrong copy of a span is repaired on its way to the reader. A draft that
    lacks a span is not committed, and a span that stays lost is put in by attention."""

    def __init__(
        self,
        source: Finder,
        target: Finder,
        stand_in: Callable[[Span, int, str], StandIn | None],
        spell: Callable[[Token], str],
        attends: bool,
    ) -> None:
        self._source, self._target, self._stand_in = source, target, stand_in
        self._spell, self._attends = spell, attends
        self._shown: dict[tuple[int, str], str] = {}  # for each source word's number and text
        self._dues: list[Due] = []
        self._owed: dict[Due, int] = {}  # for a span that has begun to arrive, its pieces to come
        # The lost spans that are put in at each target token, by the token's number.
        self._insertions: dict[int, dict[tuple[str, str], Due]] = {}
        self._reworded: set[Due] = set()  # the spans that the translation has in other words
        self._held, self._tokens = "", 0

    def show(self, text: str, number: int, has_ended: bool) -> str | None:
        # The number of an item in a list is no sentence. What the model is not shown is copied.
        if len(self.words) == 1 and re.fullmatch(r"\W*\d{1,3}\W*", text):
            return "" if has_ended else None
        if (number, text) not in self._shown:
            rest = without_spaces(" ".join(self.words[number:])) + " "
            if not (rest := rest if has_ended else rest[: self._source.settled(rest)]):
                return None
            self._read(rest, number)
        return self._shown[number, text]

    def _read(self, text: str, first: int) -> None:
        """Notes the spans of the words from ``first`` on, and what is shown for those words."""
        numbers = iter([n for n, word in enumerate(self.words[first:], first) for _ in word])
        owners = [-1 if character == " " else next(numbers) for character in text]
        shown = list(text)
        self._dues = [due for due in self._dues if due.word < first]
        for span in self._source.spans(text):
            start, end, word = span.start, span.start + len(span.text), owners[span.start]
            count = sum(due.span.kind == span.kind for due in self._dues)
            stand_in = self._stand_in(span, count, self.words[word - 1] if word else "")
            if stand_in and stand_in.shown != span.text:
                word = owners[end - 1]
                shown[start:end] = [""] * (end - start - 1) + [stand_in.shown]
            if stand_in or span.kind != "name":
                expected = stand_in.written if stand_in else ""
                self._dues += [Due(span, word, expected, self._rendering(span, text))]
            if span.kind == "opening" and stand_in == StandIn("") and first == start == 0:
                self._insertions[0] = {(span.kind, span.text): self._dues[-1]}
        words: dict[int, str] = {}
        for owner, character in zip(owners, shown, strict=True):
            words[owner] = words.get(owner, "") + character
        self._shown |= {(n, self.words[n]): word for n, word in words.items() if n >= 0}

    def _rendering(self, span: Span, text: str) -> str:
        """How a span of this text is written in the target, where the model has not written it."""
        source, target = self._source.notation, self._target.notation
        if quantity := span.quantity:
            if span.is_spelled and not span.is_compound:
                return ""
            fields = quantity.fields | {"figure": source.convert(quantity.figure, target)}
            if quantity.total and quantity.scale > 1:
                fields |= {"figure": target.compact(quantity.total), "scale": ""}
            start = _WORD_START.findall(text[: span.start])[0]
            end = re.findall(r"^(?:-\d+)*", text[span.start + len(span.text) :])[0]
            return f"({start}{''.join(fields.values())}{end})"
        if span.kind == "name":
            return source.translate_name(span.text, target)
        return "" if span.text in "[]" and "](" not in text[span.start :] else span.text

    def _pieces_owed(self, due: Due) -> int:
        return self._owed.get(due, due.span.quantity.size if due.span.quantity else 1)

    def _open_dues(self, read: int) -> list[Due]:
        """The spans that have been read, and have not arrived whole."""
        return [due for due in self._dues if due.word < read and self._pieces_owed(due) > 0]

    def correct(self, text: str, read: int, is_last: bool) -> str:
        for due in self._insertions.get(self._tokens, {}).values():
            place = 0 if due.span.kind == "opening" else len(text.rstrip(".,;:!? "))
            text = text[:place] + " " * (not due.span.is_markup) + due.addition + text[place:]
        text, self._held, self._tokens = self._held + text, "", self._tokens + 1
        if not (self._dues and self._dues[0].word < read):
            return text
        if not is_last and self._open_dues(read):
            settled = self._target.settled(text)
            text, self._held = text[:settled], text[settled:]
        parts, done = [], 0
        for span in self._target.spans(text):
            parts += [text[done : span.start], self._repaired(span, read)]
            done = span.start + len(span.text)
        return "".join([*parts, text[done:]])

    def _repaired(self, span: Span, read: int) -> str:
        """The right text for a span that the model has written."""
        kin = [due for due in self._dues if due.word < read and due.span.kind == span.kind]
        kin.sort(key=lambda due: self._pieces_owed(due) <= 0)
        owed = [due for due in kin if self._pieces_owed(due) > 0]
        if span.quantity:
            said = {due: due.span.quantity for due in kin if due.span.quantity}
            return self._repaired_quantity(span, span.quantity, said, owed, read)
        name = without_spaces(span.tag or span.text).lower()
        same = [due for due in kin if name in (due.expected.lower(), due.span.text.lower())]
        # The model may have written a name for its own reasons, so only the expected one counts.
        for due in same or (owed if span.kind != "name" else []):
            self._owed = self._owed | {due: 0}
            return due.addition or due.span.text
        return span.text

    def _repaired_quantity(
        self, span: Span, written: Quantity, said: dict[Due, Quantity], owed: list[Due], read: int
    ) -> str:
        if same := [due for due in said if written.says(said[due])]:
            due = min(same, key=lambda due: written.has_other_unit(said[due]))
            self._owed = self._owed | {due: 0}
            return written.repaired(said[due])
        pieces = self._source.notation.months_in(" ".join(self.words[:read]))
        for quantity in said.values():
            if not (quantity.is_time and written.parts[1:]):  # One with minutes must be the same.
                pieces |= quantity.pieces | quantity.values
        # A small or round number may stand for words of the source that we cannot read.
        is_round = len(re.sub(r"\D|0+$", "", written.figure)) < 3
        is_small_word = span.is_spelled and written.value in range(13)
        if written.is_in(pieces):  # It is a date or a time in another form.
            left = {due: self._pieces_owed(due) - written.shared(said[due]) for due in owed}
            self._owed = self._owed | left
        elif converted := [due for due in owed if written.converts(said[due])]:
            self._owed = self._owed | {converted[0]: 0}
        elif not (is_small_word or (is_round and not self._source.notation.reads_words)):
            likeness = {due: written.likeness(said[due]) for due in owed if due.addition}
            if any(likeness.values()):
                self._owed = self._owed | {(due := max(likeness, key=likeness.__getitem__)): 0}
                return written.repaired(said[due])
        return span.text

    def _lost(self, text: str, read: int) -> list[Due]:
        """The spans that have been read, and that a whole target text lacks."""
        trial = copy(self)
        trial._owed, trial._held, trial._insertions = {}, "", {}
        trial.correct(text, read, is_last=True)
        return [due for due in trial._open_dues(read) if due.addition]

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        h = hypothesis
        if not (self._dues and h.draft and h.draft.closing):  # Only a whole draft can tell.
            return False
        text = "".join(map(self._spell, [*h.target, *h.draft.tokens]))
        return any(not due.is_among(_SMALL) for due in self._lost(text, h.words[h.read - 1]))

    def review(self, hypothesis: Hypothesis) -> Review:
        yield from ()
        h, read, target = hypothesis, len(self.words), self._target.notation
        if not (lost := self._lost(text := "".join(map(self._spell, h.target)), read)):
            return
        # A number may have become the start of a word, as in "dreimal", or the name of a month.
        starts = (word[:n] for word in re.findall(r"[^\W\d]+", text) for n in range(3, len(word)))
        wider = " ; ".join([text, *starts, *map(str, target.months_in(text))])
        self._reworded = {*lost} - {*self._lost(wider, read)}
        matrix, words = attention(h) * self._attends, numpy.array(h.words[:-1]) - 1
        # For each target token: the source word that it attends to most, and its own number.
        links = [(words[row.argmax()], n) for n, row in enumerate(matrix) if row.any()]
        earliest = h.early  # Markup must stay in its order.
        for due in lost:
            is_attended = not self._attends or (matrix[:, words == due.word] > TRANSLATED).any()
            is_idiom = is_attended and due.is_among(_IDIOMS if target.reads_words else _SMALL)
            copies = sum(other.addition == due.addition for other in self._dues)
            if is_idiom or text.count(due.addition) >= copies:  # It may be a part of another span.
                self._reworded.add(due)
            _, place = max((link for link in links if link[0] <= due.word), default=(0, -1))
            if due.span.kind == "opening":
                place = next((n for word, n in links if 0 <= word - due.word <= 2), place + 1)
            if due.span.is_markup and links:
                earliest = place = max(place, earliest)
            if links and place >= h.early and due not in self._reworded:
                self._insertions.setdefault(place, {})[due.span.kind, due.addition] = due

    def missing(self) -> list[str]:
        lost = (due for due in self._open_dues(len(self.words)) if due not in self._reworded)
        return list(dict.fromkeys(due.addition for due in lost if due.addition))
