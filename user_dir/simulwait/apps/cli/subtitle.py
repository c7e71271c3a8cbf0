"""Translate a recording or a timed transcript into subtitles, and say how far they trail."""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from simulwait.apps import hearing, options
from simulwait.captions import writing as captions
from simulwait.captions.transcripts import is_transcript, read_speech
from simulwait.core.errors import InputError
from simulwait.core.trace import Trace
from simulwait.talk.seconds import interpret, talk_log, trailing
from simulwait.text.files import check_output, write_text

if TYPE_CHECKING:
    from numpy import ndarray

    from simulwait.models.translator import Translator
    from simulwait.speech.interpreter import Interpreter

_INPUTS = "sound, video, .srt, .vtt, .ctm, Whisper's .json, text, or - for raw PCM"
_CUES = {"rolling": captions.rolling, "sentence": captions.by_sentence}
_WRITERS = {".vtt": captions.webvtt, ".srt": captions.srt}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_program_arguments(parser)
    hearing.add_arguments(parser)
    add = parser.add_argument
    add("--input", required=True, type=Path, metavar="FILE", help=_INPUTS)
    add("--rate", type=float, metavar="WORDS", help="words a second at which a text is spoken")
    add(
        "--sample-rate",
        type=options.positive,
        default=16_000,
        metavar="HZ",
        help="of raw PCM, which is mono, 16-bit and little-endian (default: %(default)s)",
    )
    add("--output", type=Path, metavar="FILE", help="a .vtt or .srt file to write")
    add(
        "--cues",
        choices=_CUES,
        default="rolling",
        help="as they would appear live, or a sentence while it is spoken (default: rolling)",
    )
    add("--log", type=Path, metavar="FILE", help="a JSON line to write, for `simulwait score`")
    add("--json", action="store_true", help="print the latencies as one JSON object, unrounded")


def _hear(
    sound: Iterable["ndarray"], interpreter: "Interpreter", translator: "Translator", shows: bool
) -> list[Trace]:
    """Ctrl-C ends the talk, and what was said until then is kept."""
    stream, shown = interpreter.stream, 0
    sentences: list[Trace] = []

    def collect() -> None:
        nonlocal shown
        sentences.extend(ended := stream.pop_sentences())
        for text, end in [*((trace.text, "\n") for trace in ended), (stream.text, "")]:
            text = translator.readable(text)
            if shows and (text[shown:] or end):
                print(text[shown:], end=end, flush=True)
            shown = 0 if end else len(text)

    with options.interruptible() as is_interrupted:
        for samples in sound:
            interpreter.push(samples)
            collect()
            if is_interrupted():
                break
    interpreter.finish()
    collect()
    return sentences


def _from_sound(args: argparse.Namespace) -> tuple["Translator", list[Trace], float]:
    hearing.require_speech()
    from simulwait.speech.audio import read_audio, read_pcm
    from simulwait.speech.interpreter import FILE_PATIENCE, LIVE_PATIENCE

    is_live = str(args.input) == "-"
    if not 4000 <= args.sample_rate <= 384_000:
        raise InputError(f"--sample-rate must be from 4000 to 384000, not {args.sample_rate}")
    sound = read_pcm(args.sample_rate) if is_live else read_audio(args.input)
    translator, settings = options.load(args)
    patience = LIVE_PATIENCE if is_live else FILE_PATIENCE
    interpreter = hearing.Hearing(args, translator).interpreter(
        translator.stream(**settings), patience
    )
    return translator, _hear(sound, interpreter, translator, not args.json), interpreter.now


def _from_transcript(args: argparse.Namespace) -> tuple["Translator", list[Trace], float]:
    speech = read_speech(args.input, args.rate)
    translator, settings = options.load(args)
    sentences = list(interpret(speech, translator.stream(**settings)))
    return translator, sentences, max(word.end or 0 for word in speech.said)


def main(args: argparse.Namespace) -> None:
    writer = args.output and _WRITERS.get(args.output.suffix.lower())
    if args.output and not writer:
        raise InputError(f"{args.output}: its name must end in .vtt or .srt")
    if args.output and args.log and args.output.resolve() == args.log.resolve():
        raise InputError(f"{args.log}: is both --output and --log")
    for path in filter(None, [args.output, args.log]):
        check_output(path, args.input, args.model, args.policy, args.glossary, args.asr)
    read = _from_transcript if is_transcript(args.input, args.rate) else _from_sound
    translator, sentences, seconds = read(args)
    if writer:
        write_text(args.output, writer(_CUES[args.cues](sentences, translator.readable)))
    if args.log:
        line = talk_log(args.input.name, sentences, seconds)
        write_text(args.log, json.dumps(line, ensure_ascii=False) + "\n")
    ideal, real = (trailing(sentences, computing) for computing in (False, True))
    if args.json:
        print(json.dumps({"sentences": len(sentences), "ideal": ideal, "with_computing": real}))
        return
    if not sentences:
        print("simulwait: no speech was heard", file=sys.stderr)
        return
    print(f"{f'{len(sentences)} sentences':<16}  ideal  with computing")
    for name in ideal:
        print(f"{name.replace('_', ' '):<14}{ideal[name]:7.2f} s{real[name]:14.2f} s")
