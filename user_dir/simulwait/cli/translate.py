"""Translate a sentence a line, simultaneously."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import simulwait
from simulwait import options
from simulwait.data import text
from simulwait.decoding.trace import Trace
from simulwait.files import replacing

_LINES_AT_ONCE = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser)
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
    add("--device", default="cpu", help="cpu, cuda, cuda:1, … (default: cpu)")


def _sources(path: Path | None) -> Iterator[str]:
    for number, line in enumerate(text.raw_lines(path), 1):
        text.check_source_line(line, path, number)
        yield line


def _render(trace: Trace, index: int, style: str) -> str:
    if style == "jsonl":
        return json.dumps(trace.to_json(index), ensure_ascii=False)
    return f"{trace.table()}\n" if style == "trace" else trace.text


def main(args: argparse.Namespace) -> None:
    # A file is checked whole before any work. Standard input is answered line by line.
    lines = iter(list(_sources(args.input))) if args.input else _sources(None)
    at_once = _LINES_AT_ONCE if args.input else 1
    translator = simulwait.load(args.model, device=args.device, weights=args.weights)
    settings = {**options.policy_options(args), "beam": args.beam}
    translator.translate([], **settings)  # refuses a wrong flag before waiting for input
    with ExitStack() as stack:
        out = sys.stdout
        if args.output:
            draft = stack.enter_context(replacing(args.output))
            out = stack.enter_context(draft.open("w", encoding="utf-8"))
        done = 0
        while chunk := list(islice(lines, at_once)):
            for index, trace in enumerate(translator.translate(chunk, **settings), done):
                print(_render(trace, index, args.format), file=out)
            out.flush()
            done += len(chunk)
