"""A talk's words with their times: from CTM, Whisper's JSON or subtitles, or at a speaking rate."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from simulwait.captions.cues import read_srt, read_webvtt
from simulwait.captions.entries import Entry, attached, spoken, timed_words
from simulwait.core.errors import InputError
from simulwait.core.words import Word, split
from simulwait.text import reading


@dataclass(frozen=True)
class Transcript:
    """A ``Recogniser`` whose work is done already."""

    said: list[Word]

    def words(self) -> Iterator[Word]:
        return iter(self.said)


def _reader(path: Path) -> Callable[[Path], list[Entry]] | None:
    readers = {".ctm": _ctm, ".json": _whisper, ".srt": read_srt, ".vtt": read_webvtt}
    return readers.get(path.suffix.lower())


def is_transcript(path: Path, rate: float | None) -> bool:
    """Anything else is taken for sound."""
    return rate is not None or bool(_reader(path)) or path.suffix.lower() == ".txt"


def read_speech(path: Path, rate: float | None) -> Transcript:
    """With a ``rate`` in words a second the file is plain text; otherwise its suffix decides."""
    reader = _reader(path)
    if bool(reader) == (rate is not None):
        raise InputError(
            f"{path}: give either a .ctm, .json, .srt or .vtt file, or text with --rate"
        )
    if reader:
        speech = list(timed_words(reader(path)))
    elif rate and 0 < rate < math.inf:
        speech = list(_at_rate(path, rate))
    else:
        raise InputError(f"--rate must be above 0, not {rate}")
    if not speech:
        raise InputError(f"{path}: has no words")
    return Transcript(speech)


def _at_rate(path: Path, rate: float) -> Iterator[Word]:
    lines, said, breaks = list(reading.source_lines(path, are_sentences=False)), 0, 0
    characters = reading.is_unsegmented(lines)
    for line in lines:
        for word in split(line, characters):
            yield Word(word, said / rate, (said + 1) / rate, breaks)
            said, breaks = said + 1, 0
        breaks += 1


def _ctm(path: Path) -> list[Entry]:
    entries, recordings = [], set()
    for number, line in enumerate(reading.read_lines(path), 1):
        if not line or line.startswith(";;"):
            continue
        place = f"{path}:{number}"
        try:
            recording, channel, start, duration, word = line.split()[:5]
            untimed = "*" in (start, duration)
            times = (None, None) if untimed else (float(start), float(start) + float(duration))
        except ValueError:
            raise InputError(f"{place}: is not 'recording channel start duration word'") from None
        entries.append(Entry(place, word, *times))
        recordings.add((recording, channel))
        if len(recordings) > 1:
            raise InputError(f"{place}: begins a second recording or channel; give one a file")
    return spoken(entries)


def _whisper(path: Path) -> list[Entry]:
    content, numbers = reading.read_text(path), count(1)

    def entry(word: dict[str, Any]) -> Entry:
        times = (None if word.get(key) is None else float(word[key]) for key in ("start", "end"))
        return Entry(f"{path}: word {next(numbers)}", word["word"] + "", *times)

    untimed = InputError(f"{path}: lacks its words' times; run Whisper with --word_timestamps True")
    try:
        whole = json.loads(content)
        parts = [whole] if whole.get("words") else whole["segments"]
        segments = [list(map(entry, part["words"])) for part in parts]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: is not valid JSON ({error})") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise untimed from None
    entries = [entry for segment in segments for entry in spoken(segment)]
    if entries and all(entry.start is None for entry in entries):
        raise untimed
    # Its API and WhisperX give whole words, and no spaces.
    has_spaces = 2 * sum(e.text.startswith(" ") for s in segments for e in s) > len(entries)
    return list(attached(entries)) if has_spaces else entries
