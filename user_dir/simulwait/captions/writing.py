"""A timed translation as cues of at most two lines, and those as WebVTT or SRT."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from simulwait.core.trace import Trace
from simulwait.core.words import UNSPACED

_LINE, _UNSPACED_LINE = 42, 16  # characters
_LEAST, _HOLD = 1000, 3000  # milliseconds that a word is shown at the least, and the last cue stays

Spelling = Callable[[str], str]


class Cue(NamedTuple):
    start: int  # milliseconds
    end: int
    text: str


@dataclass
class _Line:
    parts: list[tuple[int, str]]  # when each is due, and its text with any space before it

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.parts)


def _width(text: str) -> float:
    return sum(1 / (_UNSPACED_LINE if UNSPACED.match(c) else _LINE) for c in text) - 1e-9


def _parts(sentence: Trace, readable: Spelling) -> Iterator[tuple[int, str]]:
    """What each unit adds, in parts that fit a line."""
    units, shown = (
        re.finditer(r"\S+" if sentence.target_unit == "word" else r"\S", sentence.text),
        0,
    )
    for time, unit in zip(sentence.times or [], units, strict=True):
        text = readable(sentence.text[: unit.end()])
        while shown < len(text):
            end = len(text)
            while _width(text[shown:end].lstrip()) > 1:
                end -= 1
            yield round(1000 * time), text[shown:end]
            shown = end


def _lines(sentence: Trace, readable: Spelling) -> list[_Line]:
    """A line keeps room for a mark, so that the next does not begin with one."""
    lines: list[_Line] = []
    for due, text in _parts(sentence, readable):
        room = text[-1] if text[-1].isalnum() else ""
        if lines and _width(lines[-1].text + text + room) <= 1:
            lines[-1].parts.append((due, text))
        else:
            lines.append(_Line([(due, text.lstrip())]))
    return lines


def rolling(sentences: Iterable[Trace], readable: Spelling) -> list[Cue]:
    """A cue for each time that the translation grows. A new line pushes the upper one out, and so
    waits until the last word of that has had its time."""
    shown: dict[int, str] = {}  # of equal times, the last
    above, now, done = "", 0, [-_LEAST, -_LEAST]  # when the last two lines were complete
    for line in (line for sentence in sentences for line in _lines(sentence, readable)):
        first, text = max(now, line.parts[0][0], done[0] + _LEAST), ""
        above, now = above if first < now + _HOLD else "", first
        for due, part in line.parts:
            now, text = max(now, due), text + part
            shown[now] = f"{above}\n{text}".lstrip()
        above, done = text, [done[1], now]
    starts = list(shown)
    ends = [
        min(start + _HOLD, end) for start, end in zip(starts, [*starts[1:], 2**62], strict=False)
    ]
    return list(map(Cue, starts, ends, shown.values()))


def by_sentence(sentences: Iterable[Trace], readable: Spelling) -> list[Cue]:
    """For a finished video: each sentence while it is spoken, in as many cues as it needs."""
    cues: list[Cue] = []
    for sentence in sentences:
        lines = [line.text for line in _lines(sentence, readable)]
        start, end = (round(1000 * time) for time in sentence.span or (0, 0))
        total, done = sum(map(len, lines)), 0
        for pair in (lines[n : n + 2] for n in range(0, len(lines), 2)):
            begin = max(start + (end - start) * done // total, cues[-1].end if cues else 0)
            done += sum(map(len, pair))
            until = max(start + (end - start) * done // total, begin + _LEAST)
            cues.append(Cue(begin, until, "\n".join(pair)))
    return cues


def _times(cue: Cue, separator: str) -> str:
    def stamp(ms: int) -> str:
        hours, minutes, seconds = ms // 3_600_000, ms // 60_000 % 60, ms // 1000 % 60
        return f"{hours:02}:{minutes:02}:{seconds:02}{separator}{ms % 1000:03}"

    return f"{stamp(cue.start)} --> {stamp(cue.end)}"


def webvtt(cues: Iterable[Cue]) -> str:
    blocks = (f"{_times(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues)
    return "WEBVTT\n\n" + "".join(blocks)


def srt(cues: Iterable[Cue]) -> str:
    """SRT has no escapes, so an invisible word joiner breaks up what players take for markup."""
    blocks = (
        [str(number), _times(cue, ","), re.sub(r"<|\{|--(?=>)", "\\g<0>\u2060", cue.text), "\n"]
        for number, cue in enumerate(cues, 1)
    )
    return "".join(map("\n".join, blocks))
