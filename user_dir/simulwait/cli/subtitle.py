"""Translate a recording or a timed transcript into subtitles, and say how far they trail."""

import argparse
import json
import logging
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from select import select
from typing import TYPE_CHECKING, Any, Literal

from simulwait.cli import options, talks
from simulwait.cli.recording import LogFile, Recording
from simulwait.core.errors import InputError
from simulwait.core.events import Event, Input, SentenceEnd, Text, Turn
from simulwait.live.captions.layout import BySentence, InputCues, Layout, Rolling
from simulwait.live.captions.transcripts import TimedTranscript, is_transcript, read_speech
from simulwait.live.captions.writing import SUFFIXES, SubtitleFile
from simulwait.live.speech.recognisers import require_speech
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.seconds import trailing
from simulwait.live.talk.talk import Talk
from simulwait.text.files import begin_part, check_output, end_part, part_of

if TYPE_CHECKING:
    from numpy import ndarray

    from simulwait.live.speech.sources import LiveSource

_INPUTS = (
    "sound, video, .srt, .vtt, .sbv, .ass, .ttml, .ctm, Whisper's .json or text; or live sound: "
    "- for standard input, mic, or a stream's URL"
)

# What the input is, and whether its translation is printed as it grows.
_Mode = Literal["text", "sound", "shown sound"]

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_program_arguments(parser)
    options.add_recogniser_arguments(parser)
    add = parser.add_argument
    add("--input", required=True, metavar="SOURCE", help=_INPUTS)
    add("--rate", type=float, metavar="WORDS", help="words a second at which a text is spoken")
    options.add_sample_rate_argument(parser)
    add(
        "--audio-track",
        type=options.positive,
        metavar="N",
        help="which of a file's audio tracks to hear, from 1 (default: the source language's)",
    )
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help="a .vtt or .srt file to write; with --target-lang de,fr, F.vtt becomes F.de.vtt and "
        "F.fr.vtt",
    )
    add(
        "--cues",
        choices=("rolling", "sentence"),
        default="rolling",
        help="as they would appear live, or a sentence while it is spoken, which keeps the cues of "
        "subtitles (default: rolling)",
    )
    add("--log", type=Path, metavar="FILE", help="a JSON line to write, for `simulwait score`")
    add("--json", action="store_true", help="print the latencies as one JSON object, unrounded")


class _Console:
    """Shows a talk, and notes what should end it: a signal, or an output that nobody reads."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self.error: OSError | None = None
        self.source: LiveSource | None = None
        self._is_printing = False

    @property
    def is_stopped(self) -> bool:
        return bool(self.signal or self.error)

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal lets the open sentence be finished. A second ends the program."""

        def restore() -> None:
            for number, handler in previous.items():
                signal.signal(number, handler)

        def note(number: int, _: object) -> None:
            self.signal = number
            restore()
            if self.source:
                self.source.close()
            if self._is_printing:  # which may be stalled
                raise BrokenPipeError

        numbers = [n for n in signal.Signals if n.name in ("SIGINT", "SIGTERM", "SIGHUP")]
        # nohup has told the program to ignore SIGHUP.
        caught = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        previous = {number: signal.signal(number, note) for number in caught}
        try:
            yield
        finally:
            restore()

    def show(self, events: Sequence[Event], has_languages: bool) -> None:
        """One language is shown as it grows. Of several, each sentence is shown when it ends."""
        text = ""
        for event in events:
            if isinstance(event, SentenceEnd):
                text += f"{event.language}: {event.text}\n" if has_languages else "\n"
            elif isinstance(event, Text) and not has_languages:
                text += event.text
            elif isinstance(event, Turn) and not has_languages:
                text += "- "
        try:
            self._is_printing = True
            if self.signal and os.name == "posix" and not select([], [sys.stdout], [], 0)[1]:
                raise BrokenPipeError  # The program was told to stop, so it waits for no reader.
            if text:
                print(text, end="", flush=True)
            self._is_printing = False
        except OSError as error:
            self._is_printing, self.error = False, error
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if self.source:
                self.source.close()


def _with_silent_gaps(source: "LiveSource") -> Iterator["ndarray"]:
    """Silence stands in for an outage, so that the later cues keep their times."""
    import numpy

    from simulwait.live.speech.audio import BLOCK, RATE
    from simulwait.live.speech.sources import Lost, Regained

    for item in source:
        if isinstance(item, Lost):
            _log.warning("%s: is lost (%s), and is tried again", source.name, item.reason)
        elif isinstance(item, Regained):
            _log.warning("%s: is back after %.1f s", source.name, item.seconds)
            yield from [numpy.zeros(BLOCK, numpy.float32)] * round(item.seconds * RATE / BLOCK)
        else:
            yield item


def _talk(
    args: argparse.Namespace, console: _Console
) -> tuple[Talk, Iterable[Input], TimedTranscript | None]:
    """Returns the talk, its source, and the transcript if the input is not sound."""
    if "://" not in args.input and is_transcript(Path(args.input), args.rate):
        speech = read_speech(Path(args.input), args.rate)
        return talks.from_text(args), speech.inputs, speech
    require_speech()
    from simulwait.live.speech import audio, sources

    # The shipped model, which serves when nothing else is named, translates English.
    language = args.source_lang or (None if args.model or args.target_lang else "en")
    if is_live := sources.is_live(args.input):
        console.source = sources.LiveSource(
            args.input, args.sample_rate, language, args.audio_track
        )
        sound = _with_silent_gaps(console.source)
    else:
        sound = audio.read_audio(Path(args.input), language, args.audio_track)
    return *talks.from_sound(args, sound, is_live), None


def _paths(args: argparse.Namespace) -> list[list[Path | None]]:
    """Checks and returns the paths of each language's subtitles and log."""
    if args.output and args.output.suffix.lower() not in SUFFIXES:
        raise InputError(f"{args.output}: its name must end in .vtt or .srt")
    if args.output and args.log and args.output.resolve() == args.log.resolve():
        raise InputError(f"{args.log}: is both --output and --log")
    languages = talks.target_languages(args)
    tags = [f".{language}" if len(languages) > 1 else "" for language in languages]
    paths = [
        [
            path and path.parent / f"{path.stem}{tag}{path.suffix}"
            for path in (args.output, args.log)
        ]
        for tag in tags
    ]
    source = 0 if args.input == "-" else args.input
    for path in (path for pair in paths for path in pair if path):
        for written in path, part_of(path):
            check_output(written, source, args.model, args.policy, args.glossary, args.asr)
    return paths


def _recording(
    args: argparse.Namespace,
    channel: Channel,
    paths: list[Path | None],
    name: str,
    speech: TimedTranscript | None,
) -> Recording:
    layout: Layout = Rolling()
    if args.cues == "sentence":
        layout = InputCues(speech.utterances) if speech and speech.utterances else BySentence()
    output, log = paths
    subtitles = SubtitleFile(output, layout) if output else None
    return Recording(
        channel, subtitles, LogFile(log, name, channel.stream.settings) if log else None
    )


def _report(languages: list[str], recordings: list[Recording], as_json: bool) -> None:
    reports: dict[str, Any] = {
        language: {
            "sentences": len(recording.sentences),
            "ideal": trailing(recording.sentences, computing=False),
            "with_computing": trailing(recording.sentences, computing=True),
        }
        for language, recording in zip(languages, recordings, strict=True)
    }
    if as_json:
        print(json.dumps(reports if len(reports) > 1 else reports[languages[0]]))
        return
    for language, report in reports.items():
        if report["sentences"]:
            title = f"{language}: " * (len(reports) > 1) + f"{report['sentences']} sentences"
            print(f"{title:<16}  ideal  with computing")
        for name, ideal in report["ideal"].items():
            real = report["with_computing"][name]
            print(f"{name.replace('_', ' '):<14}{ideal:7.2f} s{real:14.2f} s")


def _run(
    talk: Talk, source: Iterable[Input], recordings: list[Recording], console: _Console, mode: _Mode
) -> bool:
    """Runs the talk, and returns whether it came to the end of its source."""

    def keep(events: Sequence[Event]) -> None:
        """Text is saved before it is shown, so the files have all that anyone has seen."""
        for recording in recordings:
            recording.take(events)
            recording.save(talk.now, may_wait=mode == "text")
        if mode == "shown sound":
            console.show(events, len(recordings) > 1)

    def close(recording: Recording) -> None:
        if not recording.is_empty:
            recording.close(talk.now)

    with console.catching_signals(), ExitStack() as stack:
        for recording in recordings:
            stack.callback(close, recording)
        is_whole = True
        for item in source:
            keep(talk.push(item))
            if console.is_stopped and not console.source:  # A live source ends by itself.
                is_whole = False
                break
        keep(talk.finish())
    return is_whole


def main(args: argparse.Namespace) -> None:
    """Captions the input, and reports the lag.

    The outputs of a live source grow in their places. Those of a file grow beside them, and take
    their places only when they are whole.
    """
    paths, console = _paths(args), _Console()
    talk, source, speech = _talk(args, console)
    name = console.source.name if "://" in args.input and console.source else Path(args.input).name
    is_live, is_whole = console.source is not None, False
    growing = paths if is_live else [[p and begin_part(p) for p in files] for files in paths]
    recordings = [
        _recording(args, channel, files, name, speech)
        for channel, files in zip(talk.channels, growing, strict=True)
    ]
    mode: _Mode = "text" if speech else "sound" if args.json else "shown sound"
    try:
        is_whole = _run(talk, source, recordings, console, mode)
    finally:
        for recording, files in zip(recordings, paths, strict=True):
            for path in () if is_live else filter(None, files):
                end_part(path, is_whole and not (recording.is_empty or recording.untranslated))
    if is_whole and all(recording.is_empty for recording in recordings):
        kept = [path for files in paths for path in files if path and path.is_file()]
        for channel, files in zip(talk.channels, paths, strict=True):
            new = [None if path in kept else path for path in files]
            _recording(args, channel, new, name, speech).close(talk.now)
        notes = "".join(f"; {path} is left as it was" for path in kept)
        print(f"simulwait: no speech was heard{notes}", file=sys.stderr)
    if console.signal and (console.signal != signal.SIGINT or not is_whole):
        sys.exit(128 + console.signal)
    if console.error and not console.signal:
        raise console.error
    _report([channel.language for channel in talk.channels], recordings, args.json)
    if count := sum(recording.untranslated for recording in recordings):
        raise InputError(f"the server has left {count} of the sentences untranslated")
