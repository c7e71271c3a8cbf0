"""Translate a test set under several policies, which share their work. Run it again to go on."""

import argparse
import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simulwait.apps import options
from simulwait.core.errors import InputError
from simulwait.text.files import check_output, fingerprint, write_text
from simulwait.text.reading import source_lines

_PART = 96  # lines that are saved together


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_loading_arguments(parser)
    options.add_device_argument(parser)
    add = parser.add_argument
    add("--input", required=True, type=Path, metavar="FILE", help="a sentence on each line")
    add("--work", required=True, type=Path, metavar="DIR", help="for the parts that are done")
    add(
        "--each",
        required=True,
        action="append",
        metavar="'FILE FLAGS'",
        help="a jsonl file to write and its policy, such as 'lag3.jsonl --lag 3'; repeat it",
    )


def _words(entry: str) -> list[str]:
    try:
        return shlex.split(entry)
    except ValueError:
        raise InputError(
            f"--each {entry}: a quote is not closed; put a name with an apostrophe in double quotes"
        ) from None


def _settings(flags: Sequence[str]) -> dict[str, Any]:
    parser = options.StrictParser(add_help=False)
    options.add_decoding_arguments(parser)
    return options.decoding(parser.parse_args(flags))


def _state(values: dict[str, Any]) -> str:
    """It changes with a file or a folder that a value names."""
    paths = [Path(value) for value in values.values() if isinstance(value, str)]
    files = [file for path in paths for file in [path, *sorted(path.glob("*"))] if file.is_file()]
    return fingerprint(values, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _claimed(starts: list[int], work: Path) -> Iterator[int]:
    """Programs with the same folder divide the parts. Each is yielded while it is locked."""
    for timeout in 0, -1:
        for start in list(starts):
            with suppress(Timeout), FileLock(work / f"{start}.lock", timeout):
                yield start
                starts.remove(start)


def main(args: argparse.Namespace) -> None:
    entries = list(map(_words, args.each))
    if not all(entries) or len({Path(entry[0]).resolve() for entry in entries}) < len(entries):
        raise InputError("each --each must begin with a file's name of its own")
    asked = {Path(name): _settings(flags) for name, *flags in entries}
    for path, settings in asked.items():
        check_output(
            path, args.input, args.model, args.glossary, args.prompt, settings.get("policy")
        )
    lines = list(source_lines(args.input, True))
    names = [name for name in ("model", *options.LOADING) if name != "threads"]
    shared = lines, _state({name: vars(args)[name] for name in names})
    folders = {path: args.work / fingerprint(shared, _state(own)) for path, own in asked.items()}
    args.work.mkdir(parents=True, exist_ok=True)
    translator = cache(partial(options.load_translator, args))
    # Lines of one length make the fullest batches.
    order = sorted(range(len(lines)), key=lambda n: len(lines[n].split()))
    starts = range(0, len(lines), _PART)
    for start in _claimed(list(starts), args.work):
        numbers, name = order[start : start + _PART], f"{start}.jsonl"
        if missing := [path for path in asked if not (folders[path] / name).exists()]:
            texts, each = [lines[n] for n in numbers], [asked[path] for path in missing]
            for path, traces in zip(missing, translator().sweep(texts, each), strict=True):
                logged = (trace.to_json(n) for n, trace in zip(numbers, traces, strict=True))
                write_text(folders[path] / name, "".join(f"{json.dumps(e)}\n" for e in logged))
            print(f"lines {start + 1} to {start + len(numbers)} of {len(lines)}", flush=True)
    for path, folder in folders.items():
        parts = ((folder / f"{start}.jsonl").read_text("utf-8") for start in starts)
        done = [json.loads(line) for part in parts for line in part.splitlines()]
        done.sort(key=lambda entry: entry["index"])
        write_text(path, "".join(f"{json.dumps(e, ensure_ascii=False)}\n" for e in done))
