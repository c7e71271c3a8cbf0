"""Reads a talk's timed words from CTM, Whisper's JSON, subtitles, or text at a speaking rate."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError
from simulwait.core.events import End, Input, Pause, Turn, Words
from simulwait.core.words import Word, split
from simulwait.live.captions.cues import SUFFIXES, read_cues
from simulwait.live.captions.dialogue import Utterance, utterances
from simulwait.live.captions.entries import Entry, attached, spoken, timed_words
from simulwait.text import reading

TIMED = (*SUFFIXES, ".ctm", ".json")


@dataclass(frozen=True)
class TimedTranscript:
    """A talk's timed words, as they were read from a file."""

    inputs: list[Input]  # for ``Talk.run``
    utterances: Sequence[Utterance] = ()  # of subtitles whose cues a translation can keep

    def words(self) -> list[Word]:
        return [word for item in self.inputs if isinstance(item, Words) for word in item.words]


def is_transcript(path: Path, rate: float | None) -> bool:
    """Whether a file is timed text, or text with a ``rate``. Any other file is taken for sound."""
    return rate is not None or path.suffix.lower() in (*TIMED, ".txt")


def read_speech(path: Path, rate: float | None) -> TimedTranscript:
    """Reads a transcript.

    With a ``rate`` in words a second the file is plain text; otherwise its suffix decides.
    """
    suffix = path.suffix.lower()
    if (suffix in TIMED) == (rate is not None):
        raise InputError(
            f"{path}: give either a timed file ({', '.join(TIMED)}) or text with --rate"
        )
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"--rate must be above 0, not {rate}")
    if suffix in SUFFIXES:
        said, rolls = utterances(read_cues(path))
        transcript = TimedTranscript(list(_dialogue(said)), () if rolls else said)
    elif rate:
        transcript = TimedTranscript(list(_as_spoken(_at_rate(path, rate))))
    else:
        entries = _ctm(path) if suffix == ".ctm" else _whisper(path)
        transcript = TimedTranscript(list(_as_spoken(timed_words(entries))))
    if not transcript.inputs:
        raise InputError(f"{path}: has no words")
    return transcript


def _as_spoken(words: Iterable[Word]) -> Iterator[Input]:
    for word in words:
        yield Pause(word.start or 0)
        yield Words(word.end, [word])


def _dialogue(said: list[Utterance]) -> Iterator[Input]:
    for utterance in said:
        pause, *rest = _as_spoken(utterance.words)
        yield pause
        if utterance.speaker is not None:
            yield Turn(utterance.words[0].start or 0, utterance.speaker)
        yield from rest
        if utterance.ends_sentence:
            yield End()


def _lines(path: Path) -> list[str]:
    return reading.read_any_encoding(path).split("\n")


def _at_rate(path: Path, rate: float) -> Iterator[Word]:
    lines, said, breaks = _lines(path), 0, 0
    characters = reading.is_unsegmented(lines)
    for number, line in enumerate(lines, 1):
        reading.check_source(f"{path}:{number}", line)
        for word in split(line, characters):
            yield Word(word, said / rate, (said + 1) / rate, breaks)
            said, breaks = said + 1, 0
        breaks += 1


def _ctm(path: Path) -> list[Entry]:
    entries, recordings = [], set()
    for number, line in enumerate(map(reading.clean, _lines(path)), 1):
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
    content, numbers = reading.read_any_encoding(path), count(1)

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
    written = [entry for segment in segments for entry in segment]
    # Whisper's API and WhisperX give whole words, without spaces before them.
    has_spaces = 2 * sum(entry.text.startswith(" ") for entry in written) > len(written)
    entries: list[Entry] = []
    for segment in segments:
        words = list(attached(segment)) if has_spaces else segment
        entries += spoken(words, entries[-1].text if entries else "")
    if entries and all(entry.start is None for entry in entries):
        raise untimed
    return list(attached(entries)) if has_spaces else entries
