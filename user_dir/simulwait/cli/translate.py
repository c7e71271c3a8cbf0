"""Translate text line for line, simultaneously. Standard input is answered word by word."""

import argparse
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulwait.cli import options
from simulwait.core.checks import UNTRANSLATED
from simulwait.core.errors import InputError
from simulwait.core.trace import Trace
from simulwait.text import reading
from simulwait.text.files import begin_part, check_output, end_part, part_of

if TYPE_CHECKING:
    from simulwait.core.stream import Stream

_LINES_AT_ONCE = 10_000
_FAILURE = f"the server has left sentences untranslated; see {UNTRANSLATED} …]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_program_arguments(parser)
    add = parser.add_argument
    add("--input", type=Path, metavar="FILE", help="UTF-8 text (default: standard input)")
    add("--output", type=Path, metavar="FILE", help="where to write (default: standard output)")
    add(
        "--format",
        choices=("text", "trace", "jsonl"),
        default="text",
        help="trace shows the waits; jsonl is SimulEval's log with pieces (default: text)",
    )
    add(
        "--split-sentences",
        action="store_true",
        help="for a talk: write a line for each sentence, however the input's lines are broken",
    )
    add("--keep-spaces", action="store_true", help="in text, keep the corpus's spelling")


def _has_failed(trace: Trace) -> bool:
    """The mark of a failure is one piece. The same words in a source become several pieces."""
    return any(piece.startswith(UNTRANSLATED) for piece in trace.pieces or ())


def _rendered(
    traces: Iterable[Trace], style: str, spell: Callable[[str], str], about: dict[str, Any]
) -> Iterator[str]:
    has_failed = False
    for index, trace in enumerate(traces):
        has_failed |= _has_failed(trace)
        if style == "jsonl":
            yield json.dumps(trace.to_json(index) | about, ensure_ascii=False) + "\n"
        else:
            yield f"{trace.table()}\n\n" if style == "trace" else spell(trace.text) + "\n"
    if has_failed:
        raise InputError(_FAILURE)


def _follow(
    flow: Iterable[str], begin: Callable[[], "Stream"], name: str, is_talk: bool
) -> Iterator["Stream"]:
    """The stream after each item of the flow. A talk has one stream, and otherwise each line."""
    stream, line = begin(), 1
    for item in flow:
        with reading.at(f"{name}:{line}"):
            stream.finish() if item == "\n" and not is_talk else stream.push(item)
        yield stream
        stream, line = begin() if stream.closed else stream, line + (item == "\n")
    if is_talk:
        stream.finish()
        yield stream


def _growing(
    steps: Iterable["Stream"], spell: Callable[[str], str], is_talk: bool
) -> Iterator[str]:
    """Only the current sentence is kept, and the last character before it on its line."""
    before, shown, has_failed = "", 0, False
    for stream in steps:
        finished = stream.pop_sentences()
        has_failed |= any(map(_has_failed, finished))
        for number, text in enumerate([*(trace.text for trace in finished), stream.text]):
            whole = spell(before + stream.separator * bool(before and text) + text)[len(before) :]
            yield whole[shown:]
            shown = len(whole)
            if number < len(finished):
                before, shown = "" if is_talk else text[-1:] or before, 0
                yield "\n" * is_talk
        if stream.closed and not is_talk:
            before = ""
            yield "\n"
    if has_failed:
        raise InputError(_FAILURE)


def _output(args: argparse.Namespace) -> Iterator[str]:
    is_talk = args.split_sentences
    if is_talk and args.no_split:
        raise InputError("--split-sentences and --no-split contradict each other")
    # A file is checked whole before any work.
    batched = args.input and not is_talk
    lines = iter(list(reading.source_lines(args.input, args.no_split)) if batched else [])
    translator, settings = options.load_translator(args), options.stream_options(args).keywords()
    translator.stream(**settings)  # A wrong flag is refused before any input is waited for.
    about = translator.describe(settings)
    spell = str if args.keep_spaces else translator.readable
    if batched:
        chunks = iter(lambda: list(islice(lines, _LINES_AT_ONCE)), [])
        traces = (trace for chunk in chunks for trace in translator.translate(chunk, **settings))
        return _rendered(traces, args.format, spell, about)
    flow = reading.flow(args.input, characters=not translator.model.info.segmented_source)
    begin = partial(translator.stream, **settings)
    steps = _follow(flow, begin, reading.display_name(args.input), is_talk)
    if args.format == "text":
        return _growing(steps, spell, is_talk)
    if is_talk:
        return _rendered((t for s in steps for t in s.pop_sentences()), args.format, spell, about)
    return _rendered((stream.trace for stream in steps if stream.closed), args.format, spell, about)


def _save(parts: Iterable[str], path: Path) -> None:
    """An older file stays until the new one is whole."""
    part, is_whole = begin_part(path), False
    try:
        with part.open("w", encoding="utf-8") as file:
            file.writelines(parts)
        is_whole = True
    except OSError as error:
        error.filename = error.filename or str(path)  # The error of a full disk names no file.
        raise
    finally:
        end_part(path, is_whole)


def main(args: argparse.Namespace) -> None:
    """Translates the input, and writes it in the chosen format."""
    if args.output:
        inputs = (
            args.input or 0,
            args.model,
            args.policy,
            args.glossary,
            args.prompt,
            args.bpe_codes,
        )
        for path in args.output, part_of(args.output):
            check_output(path, *inputs)
    parts = filter(None, _output(args))
    if args.output:
        _save(parts, args.output)
    else:
        for part in parts:
            print(part, end="", flush=not args.input or args.split_sentences)
