"""Translate a recording or a timed transcript into subtitles, and say how far they trail."""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from simulwait.apps import hearing, options, talks
from simulwait.captions import writing as captions
from simulwait.captions.transcripts import is_transcript, read_speech
from simulwait.core.errors import InputError
from simulwait.core.events import Input, SentenceEnd, Text
from simulwait.talk.seconds import talk_log, trailing
from simulwait.talk.talk import Talk, as_spoken
from simulwait.text.files import check_output, write_text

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


def _talk(args: argparse.Namespace) -> tuple[Talk, Iterator[Input]]:
    if is_transcript(args.input, args.rate):
        speech = read_speech(args.input, args.rate)
        return Talk(talks.channels(args)), as_spoken(speech.words())
    hearing.require_speech()
    from simulwait.speech import audio, sources

    name = str(args.input)
    if is_live := sources.is_live(name):
        source = sources.LiveSource(name, args.sample_rate, args.source_lang)
        sound = (item for item in source if not isinstance(item, tuple))
    else:
        sound = audio.read_audio(args.input, args.source_lang)
    return talks.from_sound(args, sound, is_live)


def main(args: argparse.Namespace) -> None:
    writer = args.output and _WRITERS.get(args.output.suffix.lower())
    if args.output and not writer:
        raise InputError(f"{args.output}: its name must end in .vtt or .srt")
    if args.output and args.log and args.output.resolve() == args.log.resolve():
        raise InputError(f"{args.log}: is both --output and --log")
    for path in filter(None, [args.output, args.log]):
        check_output(path, args.input, args.model, args.policy, args.glossary, args.asr)
    (talk, source), sentences = _talk(args), []
    with options.interruptible() as is_interrupted:
        for event in talk.run(takewhile(lambda _: not is_interrupted(), source)):
            if isinstance(event, SentenceEnd):
                sentences.append(event.trace)
            if talk.recogniser and not args.json:
                print(event.text if isinstance(event, Text) else "\n", end="", flush=True)
    if writer:
        translator = talk.channels[0].translator
        readable = translator.readable if translator else str
        write_text(args.output, writer(_CUES[args.cues](sentences, readable)))
    if args.log:
        line = talk_log(args.input.name, sentences, talk.now)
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
