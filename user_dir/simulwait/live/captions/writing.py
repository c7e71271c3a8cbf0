"""Writes cues as WebVTT or SRT."""

import html
import re
import unicodedata
from collections.abc import Iterable
from copy import copy
from itertools import groupby
from pathlib import Path

from simulwait.live.captions.layout import BySentence, Caption, Cue, Layout, lay_out
from simulwait.live.captions.lines import is_right_to_left
from simulwait.text.files import GrowingFile

SUFFIXES = ".vtt", ".srt"
_WEBVTT_HEADER = "WEBVTT\n\n"


def sentence_cues(captions: Iterable[Caption]) -> list[Cue]:
    """Shows each sentence while it is spoken."""
    return lay_out(BySentence(), captions)


def _times(cue: Cue, separator: str) -> str:
    def stamp(ms: int) -> str:
        hours, minutes, seconds = ms // 3_600_000, ms // 60_000 % 60, ms // 1000 % 60
        return f"{hours:02}:{minutes:02}:{seconds:02}{separator}{ms % 1000:03}"

    return f"{stamp(cue.start)} --> {stamp(cue.end)}"


def _directed(line: str) -> str:
    """A right-to-left line that begins with a dash, a digit or a Latin name gets a mark of its
    direction, so that a player puts that beginning on the right."""
    is_marked = unicodedata.category(line[:1] or " ") == "Cf" or is_right_to_left(line[:1])
    is_mostly = not line.isascii() and 2 * sum(map(is_right_to_left, line)) > sum(
        map(str.isalpha, line)
    )
    return f"\u200f{line}" if is_mostly and not is_marked else line


def _with_italics(cue: Cue, escaped: str) -> str:
    runs = groupby(
        enumerate(map(_directed, escaped.split("\n"))), lambda line: line[0] in cue.italic
    )
    texts = ((is_italic, "\n".join(text for _, text in lines)) for is_italic, lines in runs)
    return "\n".join(f"<i>{text}</i>" if is_italic else text for is_italic, text in texts)


def _webvtt_block(cue: Cue) -> str:
    text = _with_italics(cue, html.escape(cue.text, quote=False))
    return f"{_times(cue, '.')}{' line:0' * cue.on_top}\n{text}\n\n"


def webvtt(cues: Iterable[Cue]) -> str:
    """The cues as the text of a WebVTT file."""
    return _WEBVTT_HEADER + "".join(map(_webvtt_block, cues))


def srt(cues: Iterable[Cue], first: int = 1) -> str:
    """The cues as the text of an SRT file.

    SRT has no escapes, so an invisible word joiner breaks up what players take for markup.
    """
    blocks = []
    for number, cue in enumerate(cues, first):
        text = _with_italics(cue, re.sub(r"<|\{|--(?=>)|&(?=#?\w+;)", "\\g<0>\u2060", cue.text))
        position = r"{\an8}" * cue.on_top
        blocks.append(f"{number}\n{_times(cue, ',')}\n{position}{text}\n\n")
    return "".join(blocks)


class SubtitleFile:
    """A subtitle file that grows with the talk, and that a player can open at any time."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._file, self._layout = GrowingFile(path), layout
        self._is_webvtt = path.suffix.lower() == ".vtt"
        self._unwritten = _WEBVTT_HEADER * self._is_webvtt
        self._count = 0  # of the cues that will not change

    def add(self, caption: Caption) -> None:
        cues = self._layout.add(caption)
        self._unwritten += self._blocks(cues)
        self._count += len(cues)

    def save(self, unfinished: Caption | None, is_last: bool) -> None:
        """Writes the sentences that were added, and the ``unfinished`` one after them."""
        trial = copy(self._layout)
        tail = self._blocks((trial.add(unfinished) if unfinished else []) + trial.rest())
        settled, self._unwritten = self._unwritten, ""
        if is_last:
            self._file.write(settled + tail)
            self._file.close()
        else:
            self._file.write(settled, tail)

    def _blocks(self, cues: list[Cue]) -> str:
        return "".join(map(_webvtt_block, cues)) if self._is_webvtt else srt(cues, self._count + 1)
