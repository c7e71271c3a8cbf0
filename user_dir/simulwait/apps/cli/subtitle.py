"""Translate a timed talk into subtitles, and say how many seconds they trail the speaker."""

import argparse
import json
from pathlib import Path

from simulwait.apps import options
from simulwait.core.errors import InputError
from simulwait.speech import captions
from simulwait.speech.seconds import interpret, trailing
from simulwait.speech.transcripts import read_speech
from simulwait.text.files import check_output, write_text

_INPUTS = ".srt, .vtt, .ctm, Whisper's .json, or text"
_CUES = {"rolling": captions.rolling, "sentence": captions.by_sentence}
_WRITERS = {".vtt": captions.webvtt, ".srt": captions.srt}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_program_arguments(parser)
    add = parser.add_argument
    add("--input", required=True, type=Path, metavar="FILE", help=_INPUTS)
    add("--rate", type=float, metavar="WORDS", help="words a second at which a text is spoken")
    add("--output", type=Path, metavar="FILE", help="a .vtt or .srt file to write")
    add(
        "--cues",
        choices=_CUES,
        default="rolling",
        help="as they would appear live, or a sentence while it is spoken (default: rolling)",
    )
    add("--json", action="store_true", help="print the latencies as one JSON object, unrounded")


def main(args: argparse.Namespace) -> None:
    writer = args.output and _WRITERS.get(args.output.suffix.lower())
    if args.output and not writer:
        raise InputError(f"{args.output}: its name must end in .vtt or .srt")
    if args.output:
        check_output(args.output, args.input, args.model, args.policy, args.glossary)
    speech = read_speech(args.input, args.rate)
    translator, settings = options.load(args)
    sentences = list(interpret(speech, translator.stream(**settings)))
    if writer:
        write_text(args.output, writer(_CUES[args.cues](sentences, translator.readable)))
    ideal, real = (trailing(sentences, computing) for computing in (False, True))
    if args.json:
        print(json.dumps({"sentences": len(sentences), "ideal": ideal, "with_computing": real}))
        return
    print(f"{f'{len(sentences)} sentences':<16}  ideal  with computing")
    for name in ideal:
        print(f"{name.replace('_', ' '):<14}{ideal[name]:7.2f} s{real[name]:14.2f} s")
