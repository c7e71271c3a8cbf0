"""Scores for logs of speech, whose delays are milliseconds: SimulEval's, of a sentence a line, and
those of whole talks, which OmniSTEval first cuts to the references."""

import json
import math
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import yaml

from simulwait.core.errors import InputError, require_extra
from simulwait.scoring.latency import reference_length, word_latencies, yaal
from simulwait.text.reading import clean, raw_lines, read_text

# OmniSTEval's alignment takes time and memory by the square of a talk's length. A longer talk than
# this is therefore aligned in parts.
_WHOLE, _PART = 1500, 300  # words, or characters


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
    """Whether the file is a log of speech.

    SimulEval describes a sound in a list, and numbers its sentences. A talk has no number.
    """
    try:
        first = json.loads(next(line for line in raw_lines(path) if line.strip()))
        return isinstance(first["source"], list) or ("elapsed" in first and "index" not in first)
    except (StopIteration, json.JSONDecodeError, KeyError, TypeError):
        return False


def read_speech_log(path: Path) -> list[Spoken]:
    """The lines of a log of speech, in index order."""
    by_index: dict[int, Spoken] = {}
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
        if by_index.setdefault(index, spoken) is not spoken:
            raise InputError(f"{path}:{number}: index {index} is there twice")
    return [by_index[index] for index in sorted(by_index)]


def target_unit(log: Sequence[Spoken], path: Path) -> str:
    """What a log's delays count: ``word`` or ``char``."""
    for unit, count in ("word", lambda text: len(text.split())), ("char", len):
        if all(len(s.delays) == len(s.elapsed) == count(s.prediction) for s in log):
            return unit
    raise InputError(f"{path}: its delays count neither its words nor its characters")


def sentence_latencies(log: Sequence[Spoken], unit: str) -> dict[str, float]:
    """The mean latencies of the sentences. ``ca_`` marks those with computing, as in OmniSTEval."""
    rows: dict[str, list[float]] = {}
    for spoken in (spoken for spoken in log if spoken.delays and spoken.source_length):
        lengths = spoken.source_length, reference_length(spoken.reference or "", unit)
        for prefix, times in ("", spoken.delays), ("ca_", spoken.elapsed):
            latencies = word_latencies(times, *lengths) | {"yaal": yaal(times, *lengths)}
            for name in "al", "laal", "yaal", "dal", "ap":
                if (value := latencies[name]) is not None:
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


def _anchors(meant: list[str], said: list[str], size: int) -> list[tuple[int, int]]:
    """The places of the phrases of ``size`` units that occur once in each text. Of those, it is the
    longest chain that has the same order in both."""

    def unique(units: list[str]) -> dict[tuple[str, ...], int]:
        phrases = [tuple(units[n : n + size]) for n in range(len(units) - size)]
        counts = Counter(phrases)
        return {phrase: n + size // 2 for n, phrase in enumerate(phrases) if counts[phrase] == 1}

    places, before = unique(said), {}
    ends: list[tuple[int, int]] = []  # of the best chain of each length
    for phrase, place in unique(meant).items():
        if phrase in places:
            length = bisect_left(ends, places[phrase], key=lambda end: end[1])
            before[place, places[phrase]] = ends[length - 1] if length else None
            ends[length : length + 1] = [(place, places[phrase])]
    chain = ends[-1:]
    while chain and (earlier := before[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]


def _cuts(meant: list[str], said: list[str], unit: str) -> list[tuple[int, int]]:
    """The places in a reference and its translation between which they are aligned. They lie inside
    shared phrases. A long stretch that has none is cut evenly."""
    cuts, end = [(0, 0)], (len(meant), len(said))
    if len(meant) <= _WHOLE:
        return [*cuts, end]
    for a, b in *_anchors(meant, said, 4 if unit == "word" else 8), end:
        first, second = cuts[-1]
        if a - first >= _PART or (a, b) == end:
            count = math.ceil((a - first) / _WHOLE)
            steps = range(1, count + 1)
            cuts += [
                (first + (a - first) * n // count, second + (b - second) * n // count)
                for n in steps
            ]
    return cuts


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
    meant, said, *rest = inputs
    parts = [
        (reference[a:b], translation[c:d])
        for reference, translation in zip(meant, said, strict=True)
        for (a, c), (b, d) in pairwise(
            _cuts([word.text for word in reference], [word.text for word in translation], unit)
        )
    ]
    meant, said = map(list, zip(*parts, strict=True))
    instances, _ = omnisteval.resegment(meant, said, *rest, char_level=characters)
    latencies = {
        f"{prefix}long_yaal": omnisteval.YAALScorer(bool(prefix), is_longform=True)(instances)
        for prefix in ("", "ca_")
    }
    known = {name: value for name, value in latencies.items() if not math.isnan(value)}
    return [instance.prediction for instance in instances], known
