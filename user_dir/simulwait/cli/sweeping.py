"""The two kinds of test set that `sweep` takes. Each is divided into parts, which are saved."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from simulwait.cli import options
from simulwait.core.errors import InputError
from simulwait.core.events import Input, Pause, SentenceEnd, Words
from simulwait.core.words import Word
from simulwait.live.captions.transcripts import TIMED, read_speech
from simulwait.live.talk.assembly import Output, StreamOptions, TalkOptions, assemble
from simulwait.live.talk.seconds import talk_log
from simulwait.text.files import fingerprint, write_text
from simulwait.text.reading import source_lines

_PART = 96  # lines that are saved together
_SOUND = ".wav .flac .mp3 .ogg .oga .opus .m4a .aac .aiff .wma .mp4 .m4v .mkv .mov .avi .webm"

Settings = dict[str, Any]  # the keywords of ``Translator.stream``
Entry = dict[str, Any]  # a line of a log


def state(values: dict[str, Any]) -> str:
    """A fingerprint of some settings. It also changes with a file or a folder that one names."""
    paths = [Path(value) for value in values.values() if isinstance(value, str)]
    files = [file for path in paths for file in [path, *sorted(path.glob("*"))] if file.is_file()]
    return fingerprint(values, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files])


class TestSet(Protocol):
    """A test set in parts, each of which is translated under several settings at once."""

    parts: dict[int, str]  # each one's number, and how it is called in a message
    content: Any  # It changes whenever the test set does.

    def translate(self, part: int, each: Sequence[Settings]) -> list[list[Entry]]: ...


class Sentences:
    """A file with a sentence on each line."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.content = lines = list(source_lines(args.input[0], True))
        self._translator = cache(partial(options.load_translator, args))
        # Lines of one length make the fullest batches.
        self._order = sorted(range(len(lines)), key=lambda n: len(lines[n].split()))
        self.parts = {
            start: f"lines {start + 1} to {min(start + _PART, len(lines))} of {len(lines)}"
            for start in range(0, len(lines), _PART)
        }

    def translate(self, part: int, each: Sequence[Settings]) -> list[list[Entry]]:
        numbers = self._order[part : part + _PART]
        logs = self._translator().sweep([self.content[n] for n in numbers], each)
        return [
            [trace.to_json(n) | about for n, trace in zip(numbers, log, strict=True)]
            for log, about in zip(logs, map(self._translator().describe, each), strict=True)
        ]


class Talks:
    """Recordings or timed transcripts. A recording is recognised once, as if it were live, and its
    words are kept, with the tentative ones. So every policy gets the same words at the same times.
    """

    def __init__(self, args: argparse.Namespace) -> None:
        self._args, self._paths = args, args.input
        for path in self._paths:
            path.open("rb").close()  # A missing file is refused before any work.
            if sum(path.stem == other.stem for other in self._paths) > 1:
                raise InputError(f"two talks are called {path.stem}, so a scorer would mix them up")
        self._translator = cache(partial(options.load_translator, args))
        self._hearing = options.sound_options(args, options.recognisers(args), "stepped")
        names = "asr", "chunk", "device", "glossary"
        recognition = {name: vars(args)[name] for name in names}
        self.content = [state({"talk": str(path), **recognition}) for path in self._paths]
        self.parts = {n: str(path) for n, path in enumerate(self._paths)}

    def _recognise(self, path: Path, language: str | None) -> list[Input]:
        talk = assemble(TalkOptions(sound=self._hearing, source_lang=language))
        from simulwait.live.speech.audio import read_audio

        return [*talk.inputs_from(read_audio(path, language)), *talk.flush()]

    def _source(self, part: int) -> list[Input]:
        if (path := self._paths[part]).suffix.lower() in TIMED:
            return read_speech(path, None).inputs
        language = self._args.source_lang or self._translator().model.info.source_lang
        kept = self._args.work / "recognised" / f"{fingerprint(self.content[part], language)}.json"
        if not kept.exists():
            write_text(kept, json.dumps(list(map(asdict, self._recognise(path, language)))))
        return [
            Words(**item | {"words": [Word(*word) for word in item["words"]]})
            if "words" in item
            else Pause(**item)
            for item in json.loads(kept.read_text("utf-8"))
        ]

    def translate(self, part: int, each: Sequence[Settings]) -> list[list[Entry]]:
        translator, logs = self._translator(), []
        # A wrong flag is refused before the recognition.
        ahead = not self._args.no_read_ahead
        streams = [StreamOptions.from_keywords(**settings, read_ahead=ahead) for settings in each]
        if self._paths[part].suffix.lower() not in TIMED:
            streams = [stream.for_sound(translator) for stream in streams]
        talks = [assemble(TalkOptions([Output.of(translator)], stream)) for stream in streams]
        source = self._source(part)
        for talk, stream in zip(talks, streams, strict=True):
            sentences = [e.trace for e in talk.run(source) if isinstance(e, SentenceEnd)]
            about = translator.describe(stream.keywords())
            logs.append([talk_log(self._paths[part].name, sentences, talk.now) | about])
        return logs


def open_test_set(args: argparse.Namespace) -> TestSet:
    """The test set that ``--input`` names: sentences or talks, by the files' suffixes."""
    are_talks = [path.suffix.lower() in (*_SOUND.split(), *TIMED) for path in args.input]
    if len(are_talks) > 1 and not any(are_talks):
        raise InputError("--input takes one file of sentences, or any number of recordings")
    return Talks(args) if any(are_talks) else Sentences(args)
