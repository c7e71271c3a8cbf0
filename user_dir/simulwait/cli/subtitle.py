"""Translate a timed talk into subtitles, and say how many seconds they trail the speaker."""

import argparse
import json
from functools import partial
from pathlib import Path

from simulwait import options
from simulwait.errors import InputError
from simulwait.files import write_text
from simulwait.live import subtitles
from simulwait.live.seconds import interpret, trailing
from simulwait.live.speech import read_speech

_WRITERS = {".vtt": subtitles.webvtt, ".srt": subtitles.srt}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_program_arguments(parser)
    options.add_policy_arguments(parser)
    add = parser.add_argument
    add("--input", required=True, type=Path, metavar="FILE", help=".ctm, Whisper's .json, or text")
    add("--rate", type=float, metavar="WORDS", help="words a second at which a text is spoken")
    add("--output", type=Path, metavar="FILE", help="a .vtt or .srt file to write")
    add("--json", action="store_true", help="print the latencies as one JSON object, unrounded")


def main(args: argparse.Namespace) -> None:
    writer = args.output and _WRITERS.get(args.output.suffix.lower())
    if args.output and not writer:
        raise InputError(f"{args.output}: its name must end in .vtt or .srt")
    speech = read_speech(args.input, args.rate)
    translator = options.load(args)
    sentences = interpret(speech, partial(translator.stream, **options.policy_options(args)))
    if writer:
        updates = (update for sentence in sentences for update in sentence.updates)
        write_text(args.output, writer([(u.due, translator.readable(u.text)) for u in updates]))
    ideal, real = (trailing(sentences, computing) for computing in (False, True))
    if args.json:
        print(json.dumps({"sentences": len(sentences), "ideal": ideal, "with_computing": real}))
        return
    print(f"{f'{len(sentences)} sentences':<16}  ideal  with computing")
    for name in ideal:
        print(f"{name.replace('_', ' '):<14}{ideal[name]:7.2f} s{real[name]:14.2f} s")
