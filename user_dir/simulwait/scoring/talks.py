"""Scores for logs of speech, whose delays are milliseconds: SimulEval's, of a sentence a line, and
those of whole talks, which OmniSTEval first cuts to the references."""

import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import yaml

from simulwait.core.errors import InputError, require_extra
from simulwait.scoring.latency import reference_length, word_latencies, yaal
from simulwait.text.reading import clean, raw_lines, read_text


class Spoken(NamedTuple):
    """One line of a log of speech: a recording's translation, and when each unit came."""

    source: str  # the recording's name
    prediction: str
    delays: list[float]
    elapsed: list[float]  # with computing
    source_length: float
    reference: str | None


def _entries(path: Path) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(raw_lines(path), 1) if line.strip()]


def is_of_speech(path: Path) -> bool:
    """SimulEval describes a sound in a list, and numbers its sentences; a talk has no number."""
    try:
        first = json.loads(next(line for line in raw_lines(path) if line.strip()))
        return isinstance(first["source"], list) or ("elapsed" in first and "index" not in first)
    except (StopIteration, json.JSONDecodeError, KeyError, TypeError):
        return False


def read_speech_log(path: Path) -> list[Spoken]:
    """The lines of a log of speech, in index order."""
    found: dict[int, Spoken] = {}
    for number, line in _entries(path):
        try:
            entry = json.loads(line)
            source, reference = entry["source"], entry.get("reference")
            spoken = Spoken(
                str(source[0] if isinstance(source, list) else source),
                clean(entry["prediction"]),
                list(map(float, entry["delays"])),
                list(map(float, entry["elapsed"])),
                float(entry["source_length"]),
                reference and clean(reference),
            )
            index = int(entry.get("index", number))
        except KeyError as error:
            raise InputError(f"{path}:{number}: has no field {error}") from None
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            raise InputError(f"{path}:{number}: is not a log of speech ({error})") from None
        if found.setdefault(index, spoken) is not spoken:
            raise InputError(f"{path}:{number}: index {index} is there twice")
    return [found[index] for index in sorted(found)]


def target_unit(log: Sequence[Spoken], path: Path) -> str:
    """What a log's delays count: ``word`` or ``char``."""
    for unit, count in ("word", lambda text: len(text.split())), ("char", len):
        if all(len(s.delays) == len(s.elapsed) == count(s.prediction) for s in log):
            return unit
    raise InputError(f"{path}: its delays count neither its words nor its characters")


def sentence_latencies(log: Sequence[Spoken], unit: str) -> dict[str, float]:
    """``ca_`` marks those with computing, as in OmniSTEval."""
    rows: dict[str, list[float]] = {}
    for spoken in (spoken for spoken in log if spoken.delays and spoken.source_length):
        lengths = spoken.source_length, reference_length(spoken.reference or "", unit)
        for prefix, times in ("", spoken.delays), ("ca_", spoken.elapsed):
            own = word_latencies(times, *lengths) | {"yaal": yaal(times, *lengths)}
            for name in "al", "laal", "yaal", "dal", "ap":
                if (value := own[name]) is not None:
                    rows.setdefault(prefix + name, []).append(value)
    return {name: fmean(values) for name, values in rows.items()}


def _segments(path: Path) -> list[dict[str, Any]]:
    try:
        segments: list[dict[str, Any]] = [
            {"wav": str(s["wav"]), "offset": float(s["offset"]), "duration": float(s["duration"])}
            for s in yaml.safe_load(read_text(path))
        ]
    except (yaml.YAMLError, KeyError, TypeError, ValueError):
        raise InputError(f"{path}: is no YAML list of wav, offset and duration") from None
    if not all(0 <= s["offset"] < s["offset"] + s["duration"] < math.inf for s in segments):
        raise InputError(f"{path}: a segment begins before 0, or does not last")
    return segments


def resegmented(
    log: Sequence[Spoken], unit: str, references: list[str], path: Path
) -> tuple[list[str], dict[str, float]]:
    """A translation for each of the segments in ``path``, and their latencies."""
    require_extra("speech", "--segments", "omnisteval")
    import omnisteval
    from omnisteval.io import load_resegmentation_inputs

    segments, characters = _segments(path), unit == "char"
    if len(segments) > len(references) or any(references[len(segments) :]):
        raise InputError(f"{path}: has {len(segments)} segments for {len(references)} references")
    with tempfile.TemporaryDirectory() as folder:  # it reads files, and only clean ones
        texts = {
            "segments.json": json.dumps(segments),
            "references": "".join(f"{line}\n" for line in references[: len(segments)]),
            "log": "".join(f"{json.dumps(spoken._asdict())}\n" for spoken in log),
        }
        for name, text in texts.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        timing, *files = (str(Path(folder, name)) for name in texts)
        try:
            inputs = load_resegmentation_inputs(timing, None, *files, char_level=characters)
        except (KeyError, ValueError):
            names = (sorted({s["wav"] for s in segments}), [spoken.source for spoken in log])
            raise InputError("{}: is of {}, and the log of {}".format(path, *names)) from None
    instances, _ = omnisteval.resegment(*inputs, char_level=characters)
    latencies = {
        f"{prefix}long_yaal": omnisteval.YAALScorer(bool(prefix), is_longform=True)(instances)
        for prefix in ("", "ca_")
    }
    known = {name: value for name, value in latencies.items() if not math.isnan(value)}
    return [instance.prediction for instance in instances], known
