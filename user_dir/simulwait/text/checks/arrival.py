"""Sees that each span of the source arrives in the translation, with its value and in its place."""

import re
from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy

from simulwait.core.checks import Check, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.words import without_spaces
from simulwait.text.checks.alignment import TRANSLATED, attention
from simulwait.text.checks.quantities import LEAST_LIKENESS, Quantity
from simulwait.text.checks.spans import Finder, Span

_WORD = r"[^\s\"'“”‘’()\[\]\u3001-\uffff]*"
_MARKS = "opening", "closing"
_IDIOMS = {0, 1, 2, 12, 24}  # These may become other words: "both", "noon", "around the clock".
_SMALL = {*range(13), 24}  # These often become words.


class Due(NamedTuple):
    """A span of the source, as the translation owes it."""

    span: Span
    word: int  # the number of the source word in which it ends
    expected: str  # what a model writes that copies what it is shown
    text: str  # what is added if it is lost; nothing for a span that a model may reword
    size: int  # how many of its pieces have yet to arrive

    def is_among(self, numbers: set[int]) -> bool:
        """Whether it is a quantity, and has a part that is one of the numbers, and no larger one."""
        parts = self.span.quantity.parts if self.span.quantity else []
        return not numbers.isdisjoint(parts) and max(parts) <= max(numbers)


# For a span, how many of its kind came before, and the word before it: what the model is shown in
# its place, and what the model will write. None leaves the word to the model.
StandIn = Callable[[Span, int, str], tuple[str, str] | None]


class Arrival(Check):
    """The check of spans. A wrong copy of a span is repaired on its way to the reader. A draft that
    lacks a span is not committed, and a span that stays lost is put in by attention."""

    def __init__(
        self,
        source: Finder,
        target: Finder,
        stand_in: StandIn,
        spell: Callable[[Token], str],
        attends: bool,
    ) -> None:
        self._source, self._target, self._stand_in, self._spell = source, target, stand_in, spell
        self._attends = attends
        self._shown: dict[tuple[int, str], str] = {}
        self._spans: list[Due] = []
        self._sizes: dict[int, int] = {}  # of the spans that have arrived, in whole or in part
        self._insertions: dict[int, list[Due]] = {}  # for each target token
        self._reworded: set[int] = set()  # the spans that a translation has in other words
        self._held, self._tokens = "", 0

    def show(self, text: str, number: int, has_ended: bool) -> str | None:
        if (number, text) not in self._shown:
            words = self.words[number:]
            rest = without_spaces(" ".join(words)) + " "
            if not has_ended and self._source.is_open(rest):
                return None
            self._read(rest, number)
        # The number of an item in a list is no sentence. What the model is not shown is copied.
        is_item = has_ended and len(self.words) == 1 and re.fullmatch(r"\W*\d{1,3}\W*", text)
        return "" if is_item else self._shown[number, text]

    def _read(self, text: str, first: int) -> None:
        """Notes the spans of the words from ``first`` on, and what is shown for those words."""
        numbers = iter([n for n, word in enumerate(self.words[first:], first) for _ in word])
        owners = [-1 if character == " " else next(numbers) for character in text]
        shown, spans = list(text), self._source.spans(text)
        self._spans = [due for due in self._spans if due.word < first]
        for span in spans:
            start, end = span.start, span.start + len(span.text)
            count = sum(due.span.kind == span.kind for due in self._spans)
            before = self.words[owners[start] - 1] if owners[start] else ""
            stand_in = self._stand_in(span, count, before)
            if stand_in and stand_in[0] != span.text:
                shown[start:end] = [""] * (end - start - 1) + [stand_in[0]]
            if stand_in or span.kind != "name":
                lost, size = span.text, 1
                if lost in "[]" and "](" not in text[start:]:  # They are no link's brackets.
                    lost = ""
                if quantity := span.quantity:
                    lost = re.findall(f"{_WORD}$", text[:start])[0][:20] + span.text
                    figure = self._source.notation.convert(quantity.figure, self._target.notation)
                    lost = lost.replace(quantity.fields["figure"], figure)
                    lost = f"({lost})" if stand_in or not span.is_spelled else ""
                    size = quantity.size
                self._spans += [Due(span, owners[end - 1], (stand_in or "  ")[1], lost, size)]
                if span.kind == "opening" and stand_in == ("", "") and not first + start:
                    self._insertions[0] = self._spans[-1:]
        words = dict.fromkeys(range(first, len(self.words)), "")
        for owner, character in zip(owners, shown, strict=True):
            words[owner] = words.get(owner, "") + character
        self._shown |= {(n, self.words[n]): word for n, word in words.items() if n >= 0}

    def _due(self, read: int) -> dict[int, Due]:
        """The spans in the words that have been read, with what is still owed of each."""
        known = ((n, due) for n, due in enumerate(self._spans) if due.word < read)
        return {n: due._replace(size=self._sizes.get(n, due.size)) for n, due in known}

    def correct(self, text: str, read: int, is_last: bool) -> str:
        for lost in self._insertions.get(self._tokens, ()):
            end = len(text.rstrip(".,;:!? "))
            place, space = end * (lost.span.kind != "opening"), " " * (lost.span.kind not in _MARKS)
            text = text[:place] + space + lost.text + text[place:]
        self._tokens += 1
        text, self._held, due = self._held + text, "", self._due(read)
        if not due:
            return text
        if not is_last and any(d.size > 0 for d in due.values()) and self._target.is_open(text):
            self._held = text
            return ""
        parts, done = [], 0
        for span in self._target.spans(text):
            parts += [text[done : span.start], self._repaired(span, read)]
            done = span.start + len(span.text)
        return "".join([*parts, text[done:]])

    def _repaired(self, span: Span, read: int) -> str:
        kin = {n: due for n, due in self._due(read).items() if due.span.kind == span.kind}
        order = sorted(kin, key=lambda n: kin[n].size <= 0)
        if span.quantity:
            return self._repaired_quantity(span, span.quantity, {n: kin[n] for n in order}, read)
        name = (span.tag or span.text).lower()
        same = [n for n in order if name in map(str.lower, (kin[n].expected, kin[n].span.text))]
        for n in same or [n for n in order if kin[n].size > 0]:
            self._sizes = self._sizes | {n: 0}
            return kin[n].span.text
        return span.text

    def _repaired_quantity(
        self, span: Span, written: Quantity, kin: dict[int, Due], read: int
    ) -> str:
        said = {n: due.span.quantity for n, due in kin.items() if due.span.quantity}
        owed = [n for n in said if kin[n].size > 0]
        same = [n for n in said if written.says(said[n])]
        same.sort(key=lambda n: written.has_other_unit(said[n]))
        source = " ".join(self.words[:read])
        pieces = {n for name, n in self._source.notation.months.items() if name in source}
        pieces = pieces.union(*(q.pieces | q.values for q in said.values()))
        if not same and written.is_in(pieces):  # It is a date or a time in another form.
            for n in owed:
                arrived = {*written.hours, *written.parts} & (said[n].pieces | said[n].values) - {0}
                self._sizes = self._sizes | {n: kin[n].size - len(arrived)}
            return span.text
        if not same and (converted := [n for n in owed if written.converts(said[n])]):
            self._sizes = self._sizes | {converted[0]: 0}
            return span.text
        # A small or round number may stand for words of the source that we cannot read.
        is_round = len(re.sub(r"\D|0+$", "", written.figure)) < 3
        if not (span.is_spelled and written.value in _SMALL) and (
            self._source.notation.reads_words or not is_round
        ):
            alike = (n for n in owed if kin[n].text and written.likeness(said[n]) >= LEAST_LIKENESS)
            same = same or sorted(alike, key=lambda n: -written.likeness(said[n]))
        if not same:
            return span.text
        self._sizes = self._sizes | {same[0]: 0}
        return written.repaired(said[same[0]])

    def _lost(self, text: str, read: int) -> dict[int, Due]:
        """The spans that have been read, and that a target text lacks."""
        trial = copy(self)
        trial._sizes, trial._held, trial._insertions = {}, "", {}
        trial.correct(text, read, is_last=True)
        return {n: due for n, due in trial._due(read).items() if due.size > 0 and due.text}

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        h = hypothesis
        if not (self._spans and h.draft and h.draft.closing):  # Only a whole draft can tell.
            return False
        text = "".join(map(self._spell, [*h.target, *h.draft.tokens]))
        return any(
            not due.is_among(_SMALL) for due in self._lost(text, h.words[h.read - 1]).values()
        )

    def review(self, hypothesis: Hypothesis) -> Review:
        yield from ()
        h, read = hypothesis, len(self.words)
        text = "".join(map(self._spell, h.target))
        if not (lost := self._lost(text, read)):
            return
        # A number may begin a longer word, as in "dreimal".
        starts = (word[:n] for word in re.findall(r"[^\W\d]+", text) for n in range(3, len(word)))
        self._reworded = lost.keys() - self._lost(" ; ".join([text, *starts]), read).keys()
        matrix, words = attention(h) * self._attends, numpy.array(h.words[:-1]) - 1
        places = [(words[row.argmax()], n) for n, row in enumerate(matrix) if row.any()]
        for n, due in lost.items():
            is_attended = not self._attends or (matrix[:, words == due.word] > TRANSLATED).any()
            if is_attended and due.is_among(
                _IDIOMS if self._target.notation.reads_words else _SMALL
            ):
                self._reworded.add(n)
            if due.span.kind == "opening":
                near = next((place for place in places if 0 <= place[0] - due.word <= 2), None)
            else:
                near = max((place for place in places if place[0] <= due.word), default=None)
            if near and near[1] >= h.early and n not in self._reworded:
                self._insertions.setdefault(near[1], []).append(due)

    def missing(self) -> list[str]:
        owed = (due for n, due in self._due(len(self.words)).items() if n not in self._reworded)
        return list(dict.fromkeys(due.text for due in owed if due.size > 0 and due.text))
