"""The speech in an SRT or WebVTT file. A cue's words share its time evenly."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import srt
import webvtt

from simulwait.captions.entries import SOUND, Entry
from simulwait.core.errors import InputError
from simulwait.core.words import split
from simulwait.text import reading

_SRT_MARKUP = re.compile(r"</?(?:[ibus]|font)\b[^<>]*>|\{\\[^{}]*\}|\u2060", re.IGNORECASE)
_NEW_SPEAKER = re.compile(r"^\s*(?:-\s+|>>\s*)")
_ROLLING_GAP = 0.1  # seconds; a cue that follows so soon may show the last one's text again


class _Cue(NamedTuple):
    start: float
    end: float
    text: str


def read_srt(path: Path) -> list[Entry]:
    try:
        found = list(srt.parse(reading.read_text(path)))
    except srt.SRTParseError as error:
        raise InputError(f"{path}: is not SRT at {error.unmatched_content[:40]!r}") from None
    times = [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in found]
    texts = [_SRT_MARKUP.sub("", cue.content) for cue in found]
    return list(
        _entries(path, [_Cue(*span, text) for span, text in zip(times, texts, strict=True)])
    )


def read_webvtt(path: Path) -> list[Entry]:
    content = reading.read_text(path)
    try:
        found = webvtt.from_string(content).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{path}: is not WebVTT ({error})") from None
    if len(found) < len(re.findall(r"-->.*\n.*\S", content)):  # the library skips such a cue
        raise InputError(f"{path}: a cue's times are not as in 00:01:02.500 --> 00:01:04.000")
    cues = [_Cue(_seconds(c.start), _seconds(c.end), html.unescape(c.text)) for c in found]
    return list(_entries(path, cues))


def _seconds(stamp: str) -> float:
    hours, minutes, seconds = map(float, stamp.split(":"))
    return 3600 * hours + 60 * minutes + seconds


def _said_again(before: list[list[str]], lines: list[list[str]]) -> int:
    """The words that a rolling cue begins with because the last one ended with them: its last
    lines, of which the very last may have grown."""
    words = [word for line in lines for word in line]
    for first in range(len(before)):
        old = [word for line in before[first:] for word in line]
        if words[: len(old)] == old:
            return len(old)
    return 0


def _entries(path: Path, cues: list[_Cue]) -> Iterator[Entry]:
    cues = sorted(cues, key=lambda cue: cue.start)
    characters = reading.is_unsegmented([cue.text for cue in cues])
    shown = []
    for cue in cues:
        texts = (SOUND.sub(" ", _NEW_SPEAKER.sub("", line)) for line in cue.text.splitlines())
        shown.append([words for text in texts if (words := split(text, characters))])
    repeats = [
        _said_again(shown[n - 1], shown[n])
        if n and cue.start - cues[n - 1].end < _ROLLING_GAP
        else 0
        for n, cue in enumerate(cues)
    ]
    # In a file that does not roll, a cue like the one before it is speech that is repeated.
    rolls = 2 * sum(map(bool, repeats)) >= max(3, len(cues) - 1)
    for n, (cue, lines) in enumerate(zip(cues, shown, strict=True)):
        words = [word for line in lines for word in line][repeats[n] * rolls :]
        following = cues[n + 1].start if n + 1 < len(cues) else cue.end
        pace = (min(cue.end, following) - cue.start) / max(1, len(words))
        for k, word in enumerate(words):
            yield Entry(
                f"{path}: cue {n + 1}", word, cue.start + k * pace, cue.start + (k + 1) * pace
            )
