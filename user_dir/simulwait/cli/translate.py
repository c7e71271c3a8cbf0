"""Translate a sentence a line, simultaneously. Standard input is answered word by word."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from simulwait import options
from simulwait.data import text
from simulwait.decoding.trace import Trace
from simulwait.errors import InputError
from simulwait.files import replacing
from simulwait.live.flow import cut_into_sentences, follow

if TYPE_CHECKING:
    from simulwait.translator import Stream

_LINES_AT_ONCE = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_program_arguments(parser)
    options.add_policy_arguments(parser)
    add = parser.add_argument
    add("--input", type=Path, metavar="FILE", help="UTF-8 text (default: standard input)")
    add("--output", type=Path, metavar="FILE", help="where to write (default: standard output)")
    add(
        "--format",
        choices=("text", "trace", "jsonl"),
        default="text",
        help="trace shows the waits; jsonl is SimulEval's log with pieces (default: text)",
    )
    add("--beam", type=int, default=1, help="beam size, for a full-sentence model (default: 1)")
    add("--split-sentences", action="store_true", help="cut a talk into sentences as it flows")
    add("--keep-spaces", action="store_true", help="in text, keep the corpus's spelling")


def _rendered(traces: Iterable[Trace], style: str, spell: Callable[[str], str]) -> Iterator[str]:
    for index, trace in enumerate(traces):
        if style == "jsonl":
            yield json.dumps(trace.to_json(index), ensure_ascii=False) + "\n"
        else:
            yield f"{trace.table()}\n\n" if style == "trace" else spell(trace.text) + "\n"


def _growing(steps: Iterable[tuple["Stream", bool]], spell: Callable[[str], str]) -> Iterator[str]:
    shown = 0
    for stream, finished in steps:
        whole = spell(stream.text)
        yield whole[shown:] + "\n" * finished
        shown = 0 if finished else len(whole)


def _output(args: argparse.Namespace) -> Iterator[str]:
    if args.split_sentences and args.beam != 1:
        raise InputError("--split-sentences translates as the words come, so it takes no --beam")
    lines = text.source_lines(args.input)
    if args.input and not args.split_sentences:
        lines = iter(list(lines))  # a file is checked whole before any work
    translator, policy = options.load(args), options.policy_options(args)
    settings = {**policy, "beam": args.beam}
    translator.translate([], **settings)  # refuses a wrong flag before waiting for input
    spell = str if args.keep_spaces else translator.readable
    if args.split_sentences or (not args.input and args.beam == 1):
        flow = text.flow(args.input, lines_are_sentences=not args.split_sentences)
        flow = cut_into_sentences(flow) if args.split_sentences else flow
        steps = follow(flow, partial(translator.stream, **policy))
        if args.format == "text":
            return _growing(steps, spell)
        traces = (stream.trace for stream, finished in steps if finished)
    else:
        chunks = iter(lambda: list(islice(lines, _LINES_AT_ONCE if args.input else 1)), [])
        traces = (trace for chunk in chunks for trace in translator.translate(chunk, **settings))
    return _rendered(traces, args.format, spell)


def main(args: argparse.Namespace) -> None:
    parts = _output(args)
    with ExitStack() as stack:
        out = sys.stdout
        if args.output:
            draft = stack.enter_context(replacing(args.output))
            out = stack.enter_context(draft.open("w", encoding="utf-8"))
        for part in parts:
            print(part, end="", file=out, flush=not args.output)
