"""Reads traces from SimulEval's ``instances.log`` or from ``translate --format jsonl``."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simulwait.data.text import clean, raw_lines
from simulwait.errors import InputError


@dataclass(frozen=True)
class Instance:
    """A logged sentence. The last four fields are in our logs, but not in SimulEval's."""

    source: str
    source_length: int
    prediction: str
    reference: str | None
    delays: list[float]
    source_piece_count: int | None
    piece_delays: list[int] | None
    waits: int | None
    repeats: int | None


def read_log(path: Path) -> list[Instance]:
    """``path`` may also be a SimulEval output folder. The sentences come in index order."""
    path = path / "instances.log" if path.is_dir() else path
    instances: dict[int, Instance] = {}
    for number, line in enumerate(raw_lines(path), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            index, instance = int(entry["index"]), _instance(entry)
        except KeyError as error:
            raise InputError(f"{path}:{number}: has no field {error}") from None
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"{path}:{number}: is not a log of text ({error})") from None
        if index in instances:
            raise InputError(f"{path}:{number}: index {index} is there twice")
        instances[index] = instance
    if not instances:
        raise InputError(f"{path}: is empty")
    return [instances[index] for index in sorted(instances)]


def _instance(entry: dict[str, Any]) -> Instance:
    pieces, reference = entry.get("source_pieces"), entry.get("reference")
    instance = Instance(
        source=clean(entry.get("source", "")),
        source_length=int(entry["source_length"]),
        prediction=clean(entry["prediction"]),
        reference=None if reference is None else clean(reference),
        delays=[delay + 0 for delay in entry["delays"]],
        source_piece_count=entry.get("source_piece_count") if pieces is None else len(pieces),
        piece_delays=entry.get("piece_delays"),
        waits=entry.get("waits"),
        repeats=entry.get("repeats"),
    )
    if not all(0 <= delay <= instance.source_length for delay in instance.delays):
        raise ValueError("a delay lies outside the source")
    return instance


def with_references(
    instances: Sequence[Instance], references: Sequence[str], origin: object
) -> list[Instance]:
    if len(instances) != len(references):
        raise InputError(f"{origin}: has {len(references)} lines for {len(instances)} sentences")
    return [replace(i, reference=text) for i, text in zip(instances, references, strict=True)]


def target_unit(instances: Sequence[Instance]) -> str:
    """What the delays count, which SimulEval does not log."""
    if all(len(i.delays) == len(i.prediction.split()) for i in instances):
        return "word"
    # Composing an accent may have shortened a prediction since its characters were counted.
    if all(len(i.delays) >= len(i.prediction) and " " not in i.prediction for i in instances):
        return "char"
    raise InputError("the log's delays count neither its words nor its characters")
