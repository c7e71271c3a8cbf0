"""A talk's words with their times: from CTM, from Whisper's JSON, or at a speaking rate."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.core.words import Word, split
from simulwait.text import reading


@dataclass(frozen=True)
class Transcript:
    """A ``Recogniser`` whose work is done already."""

    spoken: list[Word]

    def words(self) -> Iterator[Word]:
        return iter(self.spoken)


def read_speech(path: Path, rate: float | None) -> Transcript:
    """With a ``rate`` in words a second the file is plain text; otherwise its suffix decides."""
    readers = {".ctm": _ctm, ".json": _whisper}
    reader = readers.get(path.suffix.lower())
    if bool(reader) == (rate is not None):
        raise InputError(f"{path}: give either a .ctm or .json file of times, or text with --rate")
    if reader:
        speech = list(reader(path))
    elif rate and 0 < rate < math.inf:
        speech = list(_at_rate(path, rate))
    else:
        raise InputError(f"--rate must be above 0, not {rate}")
    if not speech:
        raise InputError(f"{path}: has no words")
    return Transcript(speech)


def _at_rate(path: Path, rate: float) -> Iterator[Word]:
    lines, count, breaks = list(reading.source_lines(path, are_sentences=False)), 0, 0
    characters = reading.is_unsegmented(lines)
    for line in lines:
        for word in split(line, characters):
            yield Word(word, count / rate, (count + 1) / rate, breaks)
            count, breaks = count + 1, 0
        breaks += 1


def _in_order(entries: list[tuple[str, str, float, float]]) -> Iterator[Word]:
    """Each entry is its place in the file, its text, its start and its end."""
    latest = 0.0
    for place, said, start, end in entries:
        if not 0 <= start <= end < math.inf:
            raise InputError(f"{place}: a word cannot last from {start} to {end} seconds")
        if start < latest:
            raise InputError(f"{place}: starts before the word above it; sort the words by time")
        latest, words = start, split(said)
        reading.check_source(place, said)
        yield from (Word(word, start, end) for word in words)


def _ctm(path: Path) -> Iterator[Word]:
    entries, recordings = [], set()
    for number, line in enumerate(reading.read_lines(path), 1):
        if not line or line.startswith(";;"):
            continue
        place = f"{path}:{number}"
        try:
            recording, channel, start, duration, word = line.split()[:5]
            entries.append((place, word, float(start), float(start) + float(duration)))
        except ValueError:
            raise InputError(f"{place}: is not 'recording channel start duration word'") from None
        recordings.add((recording, channel))
        if len(recordings) > 1:
            raise InputError(f"{place}: begins a second recording or channel; give one a file")
    return _in_order(entries)


def _whisper(path: Path) -> Iterator[Word]:
    content = "".join(reading.raw_lines(path))
    try:
        whole = json.loads(content)
        parts = [whole] if whole.get("words") else whole["segments"]
        entries = [
            (f"{path}: word {n}", word["word"] + "", float(word["start"]), float(word["end"]))
            for n, word in enumerate((word for part in parts for word in part["words"]), 1)
        ]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: is not valid JSON ({error})") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}: lacks a time for each word; run Whisper with --word_timestamps True"
        ) from None
    return _in_order(entries)
