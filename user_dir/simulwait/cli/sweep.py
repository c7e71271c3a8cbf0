"""Translate a test set under several policies, which share their work. Run it again to go on."""

import argparse
import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simulwait.cli import options
from simulwait.cli.sweeping import open_test_set, state
from simulwait.core.errors import InputError
from simulwait.text.files import check_output, fingerprint, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_loading_arguments(parser)
    options.add_device_argument(parser)
    options.add_recogniser_arguments(parser)
    options.add_checks_argument(parser)
    add = parser.add_argument
    add(
        "--input",
        required=True,
        nargs="+",
        type=Path,
        metavar="FILE",
        help="one file with a sentence on each line, or recordings or timed transcripts of talks",
    )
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


def _settings(flags: Sequence[str], checks: bool | None) -> dict[str, Any]:
    parser = options.StrictParser(add_help=False)
    options.add_decoding_arguments(parser)
    return options.decoding(parser.parse_args(flags, argparse.Namespace(checks=checks)))


def _claimed(starts: list[int], work: Path) -> Iterator[int]:
    """Programs with the same folder divide the parts. Each is yielded while it is locked."""
    for timeout in 0, -1:
        for start in list(starts):
            with suppress(Timeout), FileLock(work / f"{start}.lock", timeout):
                yield start
                starts.remove(start)


def _json_lines(entries: Sequence[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(entry, ensure_ascii=False)}\n" for entry in entries)


def main(args: argparse.Namespace) -> None:
    """Translates the parts that are not done, and writes a log for each policy."""
    entries = list(map(_words, args.each))
    if not all(entries) or len({Path(entry[0]).resolve() for entry in entries}) < len(entries):
        raise InputError("each --each must begin with a file's name of its own")
    asked = {Path(name): _settings(flags, args.checks) for name, *flags in entries}
    for path, settings in asked.items():
        read = args.model, args.glossary, args.prompt, args.asr, settings.get("policy")
        check_output(path, *args.input, *read)
    test_set = open_test_set(args)
    names = [name for name in ("model", "no_read_ahead", *options.LOADING) if name != "threads"]
    shared = test_set.content, state({name: vars(args)[name] for name in names})
    folders = {path: args.work / fingerprint(shared, state(each)) for path, each in asked.items()}
    args.work.mkdir(parents=True, exist_ok=True)
    for part in _claimed(list(test_set.parts), args.work):
        if missing := [path for path in asked if not (folders[path] / f"{part}.jsonl").exists()]:
            logs = test_set.translate(part, [asked[path] for path in missing])
            for path, log in zip(missing, logs, strict=True):
                write_text(folders[path] / f"{part}.jsonl", _json_lines(log))
            print(test_set.parts[part], flush=True)
    for path, folder in folders.items():
        parts = ((folder / f"{part}.jsonl").read_bytes() for part in test_set.parts)
        done = [json.loads(line) for part in parts for line in part.splitlines()]
        write_text(path, _json_lines(sorted(done, key=lambda entry: entry.get("index", 0))))
