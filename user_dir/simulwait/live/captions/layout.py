"""Lays translated sentences out as cues: rolling, by sentence, or in the cues of the input."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from simulwait.core.words import UNSPACED
from simulwait.live.captions.dialogue import Utterance
from simulwait.live.captions.lines import (
    break_lines,
    divide,
    ends_clause,
    fitting,
    is_right_to_left,
    width,
)

_LEAST = 1000  # milliseconds for which a word should be shown
_HOLD = 3000  # milliseconds for which a rolling cue stays when nothing follows it
_GLIMPSE = 200  # milliseconds for which a cue is shown even if the next one is due
_CLAUSE_LINE = 0.6  # A rolling line that is this full ends with its clause.


class Cue(NamedTuple):
    """A subtitle that is to be written."""

    start: int  # milliseconds
    end: int
    text: str
    italic: tuple[int, ...] = ()  # the numbers of the lines in italics, from 0
    on_top: bool = False


class Caption(NamedTuple):
    """A sentence as people read it, and when it was spoken, in seconds."""

    text: str
    start: float
    end: float
    turn: str = ""  # the dash or the name that shows a new speaker
    parts: Sequence[tuple[float, str]] = ()  # when each part of the text was committed
    source: str = ""


class Layout(Protocol):
    """A way to turn captions into cues.

    A layout only rebinds its fields, so a shallow copy can try out an unfinished sentence.
    """

    def add(self, caption: Caption) -> list[Cue]:
        """Returns the cues that will not change any more."""

    def rest(self) -> list[Cue]:
        """Returns the other cues, as they are if nothing follows."""


def lay_out(layout: Layout, captions: Iterable[Caption]) -> list[Cue]:
    """All the cues of a finished talk."""
    return [cue for caption in captions for cue in layout.add(caption)] + layout.rest()


def _joined(first: str, second: str) -> str:
    is_unspaced = UNSPACED.match(first[-1:]) and UNSPACED.match(second)
    return f"{first}{'' if is_unspaced else ' '}{second}".strip()


class Rolling:
    """The layout of live captions, with a cue for each time that the translation grows.

    A new line pushes the upper one out, so it waits until that line has had its time.
    """

    def __init__(self) -> None:
        self._above = self._line = ""
        self._now = 0  # when the two lines last changed
        self._free = 0  # when the upper line may leave

    def add(self, caption: Caption) -> list[Cue]:
        cues, is_first = [], True
        for seconds, added in caption.parts:
            for part in fitting(caption.turn + added.lstrip() if is_first else added):
                if part.strip():
                    cues += self._grow(max(self._now, round(1000 * seconds)), part, is_first)
                    is_first = False
        return cues

    def _grow(self, due: int, part: str, begins_sentence: bool) -> list[Cue]:
        line = _joined(self._line, part) if begins_sentence else self._line + part
        room = part[-1] if part[-1].isalnum() else ""  # so that no line begins with a mark
        begins_clause = bool(room) and ends_clause(self._line) and width(self._line) > _CLAUSE_LINE
        # A sentence or clause that would have to wait for a line of its own stays in this one.
        if width(line + room) > 1 or ((begins_sentence or begins_clause) and due >= self._free):
            due = max(due, self._free)
            above = self._line if due < self._now + _HOLD else ""
            line, self._free = part.lstrip(), self._now + _LEAST if above else 0
        else:
            above = self._above
        shown = [cue._replace(end=min(cue.end, due)) for cue in self.rest() if cue.start < due]
        self._above, self._line, self._now = above, line, due
        return shown

    def rest(self) -> list[Cue]:
        text = f"{self._above}\n{self._line}".lstrip()
        return [Cue(self._now, self._now + _HOLD, text)] if text else []


class BySentence:
    """The layout by sentence.

    Each sentence is shown while it is spoken, in as many cues as it needs.

    A cue that is too short to read is joined with the next, and never delays it.
    """

    def __init__(self) -> None:
        self._last: Cue | None = None

    def add(self, caption: Caption) -> list[Cue]:
        lines = break_lines(caption.turn + caption.text) if caption.text else []
        start, length = round(1000 * caption.start), round(1000 * (caption.end - caption.start))
        total, done, cues = sum(map(len, lines)), 0, []
        for pair in (lines[n : n + 2] for n in range(0, len(lines), 2)):
            begin, done = start + length * done // total, done + sum(map(len, pair))
            cues += self._follow(Cue(begin, start + length * done // total, "\n".join(pair)))
        return cues

    def _follow(self, cue: Cue) -> list[Cue]:
        last = self._last
        if last and cue.start < last.start + _LEAST:
            *upper, lower = last.text.split("\n")
            first, *others = cue.text.split("\n")
            choices = (
                [*upper, lower, first, *others],
                [*upper, _joined(lower, first), *others],
                [_joined("".join(upper), lower), first, *others],
            )
            for lines in choices:
                if len(lines) <= 2 and max(map(width, lines)) <= 1:
                    self._last = Cue(last.start, max(last.end, cue.end), "\n".join(lines))
                    return []
            cue = cue._replace(start=max(cue.start, last.start + _GLIMPSE))
        shown = [last._replace(end=min(last.end, cue.start)) for last in self.rest()]
        self._last = cue
        return shown

    def rest(self) -> list[Cue]:
        last = self._last
        return [last._replace(end=max(last.end, last.start + _LEAST))] if last else []


def _size(text: str) -> int:
    return len("".join(text.split()))


class InputCues:
    """The layout that keeps the input's cues.

    The translation fills the cues of the subtitles that it was made from.

    A sentence that ran over several cues is divided among them, by their shares of its source.
    """

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._utterances = utterances
        members: dict[int, list[int]] = {}
        for number, utterance in enumerate(utterances):
            members.setdefault(id(utterance.cue), []).append(number)
        self._cues = sorted(members.values(), key=lambda group: utterances[group[0]].cue.start)
        self._shown = 0  # cues
        self._current = self._used = 0  # the utterance being filled, and its characters so far
        self._texts: dict[int, str] = {}  # of the utterances whose cue is not complete

    def add(self, caption: Caption) -> list[Cue]:
        shares, left = {}, _size(caption.source)
        while left and self._current < len(self._utterances):
            room = _size(self._utterances[self._current].text) - self._used
            shares[self._current] = min(room, left)
            self._current, self._used = (
                (self._current + 1, 0) if room <= left else (self._current, self._used + left)
            )
            left -= min(room, left)
        self._texts, previous = dict(self._texts), ""
        for number, text in zip(shares, divide(caption.text, [*shares.values()]), strict=False):
            # A translation with fewer words than cues stays on the screen through the last ones.
            previous = text or previous
            self._texts[number] = _joined(self._texts.get(number, ""), previous)
        cues = []
        while self._shown < len(self._cues) and max(self._cues[self._shown]) < self._current:
            cues += self._cue(self._cues[self._shown])
            for number in self._cues[self._shown]:
                del self._texts[number]
            self._shown += 1
        return cues

    def _cue(self, numbers: list[int]) -> list[Cue]:
        lines: list[str] = []
        italic: list[int] = []
        for number in filter(self._texts.get, numbers):
            utterance = self._utterances[number]
            prefix = utterance.prefix
            if len(numbers) > 1 and not prefix and utterance.speaker is not None:
                prefix = "- "
            text = prefix + self._texts[number] + utterance.suffix
            new = [text] if len(numbers) > 1 else break_lines(text)  # Each speaker has one line.
            italic += range(len(lines), len(lines) + len(new)) if utterance.italic else ()
            lines += new
        cue = self._utterances[numbers[0]].cue
        if is_right_to_left(cue.text):  # Its marks of direction suit only such a translation.
            lines = [cue.opening + s + cue.closing if is_right_to_left(s) else s for s in lines]
        times = round(1000 * cue.start), round(1000 * cue.end)
        return [Cue(*times, "\n".join(lines), tuple(italic), cue.on_top)] if lines else []

    def rest(self) -> list[Cue]:
        begun = self._cues[self._shown : self._shown + len(self._texts) + 1]
        return [cue for numbers in begun for cue in self._cue(numbers)]
