"""Reads traces from SimulEval's ``instances.log`` or from ``translate --format jsonl``."""

import json
import lzma
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError
from simulwait.core.trace import Trace
from simulwait.text.files import read_versioned
from simulwait.text.reading import clean, raw_lines

SETTINGS, SETTINGS_FORMAT = "simulwait.json", 1  # what our agent leaves in SimulEval's folder


def log_file(path: Path) -> Path:
    """``path`` may also be a SimulEval output folder."""
    return path / "instances.log" if path.is_dir() else path


def log_lines(path: Path) -> Iterable[str]:
    """The lines of a log. Its name ends in ``.xz`` if it is compressed."""
    if path.suffix != ".xz":
        return raw_lines(path)
    try:
        with lzma.open(path, "rt", encoding="utf-8") as file:
            return list(file)
    except (lzma.LZMAError, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is damaged ({error})") from None


def read_log(path: Path) -> list[Trace]:
    """The sentences come in index order."""
    path = log_file(path)
    traces: dict[int, Trace] = {}
    for number, line in enumerate(log_lines(path), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            index, trace = int(entry["index"]), _trace(entry)
        except KeyError as error:
            raise InputError(f"{path}:{number}: has no field {error}") from None
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"{path}:{number}: is not a log of text ({error})") from None
        if index in traces:
            raise InputError(f"{path}:{number}: index {index} is there twice")
        traces[index] = trace
    if not traces:
        raise InputError(f"{path}: is empty")
    unit = _target_unit(list(traces.values()), path)
    return [replace(traces[index], target_unit=unit) for index in sorted(traces)]


def read_settings(path: Path) -> dict[str, Any]:
    """The model, policy, beam and checks that made a log, if it says so. Read the log first."""
    if (settings := log_file(path).with_name(SETTINGS)).is_file() and log_file(
        path
    ).suffix == ".log":
        about = read_versioned(settings, SETTINGS_FORMAT)
    else:
        about = json.loads(next(line for line in log_lines(log_file(path)) if line.strip()))
    is_ours = isinstance(about.get("model"), str) and isinstance(about.get("policy"), dict)
    return {key: about.get(key) for key in ("model", "policy", "beam", "checks")} if is_ours else {}


def _trace(entry: dict[str, Any]) -> Trace:
    pieces, reference = entry.get("source_pieces"), entry.get("reference")
    trace = Trace(
        source=clean(entry.get("source", "")),
        text=clean(entry["prediction"]),
        target_unit="word",
        delays=[delay + 0 for delay in entry["delays"]],
        source_length=int(entry["source_length"]),
        source_piece_count=entry.get("source_piece_count") if pieces is None else len(pieces),
        piece_delays=entry.get("piece_delays"),
        waits=entry.get("waits"),
        repeats=entry.get("repeats"),
        forced_waits=entry.get("forced_waits"),
        reference=None if reference is None else clean(reference),
    )
    if not all(0 <= delay <= trace.source_length for delay in trace.delays):
        raise ValueError("a delay lies outside the source")
    return trace


def _target_unit(traces: Sequence[Trace], path: Path) -> str:
    """What the delays count, which SimulEval does not log."""
    if all(len(t.delays) == len(t.text.split()) for t in traces):
        return "word"
    # Composing an accent may have shortened a prediction since its characters were counted.
    if all(len(t.delays) >= len(t.text) and " " not in t.text for t in traces):
        return "char"
    raise InputError(f"{path}: its delays count neither its words nor its characters")


def with_references(
    traces: Sequence[Trace], references: Sequence[str], origin: object
) -> list[Trace]:
    """The traces, each with its reference. ``origin`` names the references in an error."""
    if len(traces) > len(references) or any(references[len(traces) :]):
        raise InputError(f"{origin}: has {len(references)} lines for {len(traces)} sentences")
    return [replace(t, reference=text) for t, text in zip(traces, references, strict=False)]
