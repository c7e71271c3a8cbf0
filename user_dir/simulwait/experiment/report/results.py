"""``results.json``: every figure of a report, computed from the systems' traces."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy

from simulwait.scoring import bootstrap
from simulwait.scoring.summary import Summary

FORMAT = 1
RESULTS = "results.json"

PERCENTILES = 5, 10, 25, 50, 75, 90, 95  # of a row's ``laal_spread``, over its sentences

Row = dict[str, Any]
TestSet = tuple[list[str], list[str]]  # sources and references

SYSTEM_NAMES = {
    "full": "full sentence",
    "waitk": "wait-k",
    "ctc_wait": "CTC-wait",
    "fairseq_waitk": "fairseq wait-k",
    "fairseq_mma_h": "fairseq MMA-H",
    "fairseq_mma_il": "fairseq MMA-IL",
    "multipath_waitk": "multipath wait-k",
    "confidence": "confidence",
    "lattice": "learned policy",
    "ctc_wait_rollout": "CTC-wait by roll-out",
    "hold": "hold-n",
    "agree": "local agreement",
    "alignatt": "AlignAtt",
    "steered": "steered rule",
    "learned_wait": "learned wait",
    "pretrained_waitk": "wait-k in words",
}
_SETTING_NAMES = {
    "waitk": "k",
    "fairseq_waitk": "k",
    "multipath_waitk": "k",
    "ctc_wait": "α",
    "ctc_wait_rollout": "α",
    "hold": "n",
    "agree": "n",
    "alignatt": "words",
    "steered": "lag",
    "learned_wait": "lag",
    "pretrained_waitk": "k",
    "confidence": "p",
    "lattice": "lag",
}


def digest(test_set: TestSet) -> str:
    return hashlib.sha256(json.dumps(test_set).encode()).hexdigest()[:16]


def system_name(row: Row) -> str:
    name = SYSTEM_NAMES.get(row["system"]) or row["system"]
    if row["system"] in ("waitk", "ctc_wait") and row.get("backbone") == "transformer":
        name += " Transformer"  # The name alone is the paper's LSTM.
    return name + " with catch-up" * bool(row.get("catch_up"))


def label(row: Row) -> str:
    """As in "CTC-wait, α = 0.01, seed 2"."""
    parts = [system_name(row)]
    if row.get("setting") is not None:
        name = _SETTING_NAMES.get(row["system"], "λ")
        if row.get("lag") or row.get("target_lag"):
            name = "lag"
        elif row.get("target_latency"):
            name = "latency"
        parts.append(f"{name} = {row['setting']:g}")
    return ", ".join(filter(None, [*parts, row.get("variant")]))


@dataclass
class System:
    """A row's traces, and what is known of how they were made."""

    facts: Row  # at least name and system
    summary: Summary | None  # None if only its figures are kept, in ``facts``

    @cached_property
    def resampled(self) -> dict[str, numpy.ndarray]:
        return bootstrap.resample(self.summary) if self.summary else {}

    @cached_property
    def row(self) -> Row:
        if not self.summary:
            return self.facts
        laal = [latency["laal"] for latency in self.summary.latencies if latency]
        spread = {"laal_spread": numpy.percentile(laal, PERCENTILES).tolist() if laal else None}
        intervals = {f"{name}_ci": bootstrap.interval(s) for name, s in self.resampled.items()}
        blank = dict.fromkeys(["name", "system", "backbone", "size", "setting", "variant"])
        return rounded(blank | self.facts | self.summary.scores() | intervals | spread)


@dataclass
class Report:
    title: str
    systems: list[System]
    note: str = ""
    comparisons: Sequence[Sequence[str]] = ()  # pairs of row names
    published: list[Row] = field(default_factory=list)
    tokenize: str | None = None
    known_tests: Sequence[Row] = ()  # for pairs of which a row has only its figures

    @property
    def rows(self) -> list[Row]:
        return [system.row for system in self.systems]

    @cached_property
    def tests(self) -> list[Row]:
        """The paired tests whose two rows are both there."""
        named = {system.facts["name"]: system for system in self.systems}
        tests = []
        for first, second in self.comparisons:
            if first not in named or second not in named:
                continue
            a, b = named[first], named[second]
            if not (a.summary and b.summary):
                tests += [t for t in self.known_tests if (t["a"], t["b"]) == (first, second)][:1]
                continue
            test: Row = {"a": first, "b": second}
            for metric in a.resampled:
                differences = a.resampled[metric] - b.resampled[metric]
                test |= {
                    metric: a.row.get(metric, 0) - b.row.get(metric, 0),
                    f"{metric}_ci": bootstrap.interval(differences),
                    f"{metric}_p": bootstrap.p_value(differences),
                }
            tests.append(rounded(test))
        return tests

    def to_json(self) -> dict[str, Any]:
        about = {key: getattr(self, key) for key in ("title", "note", "tokenize")}
        figures = {"rows": self.rows, "comparisons": self.tests, "published": self.published}
        return {"format": FORMAT, **about, **figures}


def rounded(value: Any) -> Any:
    """To four places, so that a results file changes only when a result does."""
    if isinstance(value, dict):
        return {key: item if key == "setting" else rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
