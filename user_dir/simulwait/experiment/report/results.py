"""``results.json``: every figure of a report, computed from the systems' traces."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

import numpy

from simulwait.experiment.report.names import Row
from simulwait.scoring import bootstrap
from simulwait.scoring.summary import Summary

FORMAT = 1
RESULTS = "results.json"

PERCENTILES = 5, 10, 25, 50, 75, 90, 95  # of a row's ``laal_spread``, over its sentences

TestSet = tuple[list[str], list[str]]  # sources and references


def digest(test_set: TestSet) -> str:
    """A fingerprint of a test set. Only rows with the same one can be compared."""
    return hashlib.sha256(json.dumps(test_set).encode()).hexdigest()[:16]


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
        figures = self.summary.scores() | intervals | {"by_length": self.summary.by_length()}
        return rounded(blank | self.facts | figures | spread)


def _mean(values: list[Any]) -> Any:
    """The mean of figures, also inside lists and dictionaries. Other values are the first's."""
    first = values[0]
    if all(value == first for value in values):
        return first
    if all(isinstance(value, dict) for value in values):
        return {key: _mean([value.get(key) for value in values]) for key in first}
    if all(isinstance(value, list) for value in values):
        return [_mean(list(column)) for column in zip(*values, strict=False)]
    return fmean(values) if all(isinstance(value, int | float) for value in values) else first


@dataclass
class Group:
    """The systems that differ only in their seeds. The tables and the curves show these."""

    name: str
    systems: list[System]

    @property
    def has_outputs(self) -> bool:
        return all(system.summary for system in self.systems)

    def resampled(self, metric: str, side: int = 0) -> numpy.ndarray:
        """The mean over the seeds, with both the sentences and the seeds drawn anew."""
        return bootstrap.over_seeds([system.resampled[metric] for system in self.systems], side)

    @cached_property
    def row(self) -> Row:
        """The mean of the seeds' rows, and the standard deviation of their BLEU and LAAL."""
        rows = [system.row for system in self.systems]
        if len(rows) == 1:
            return rows[0]
        row = _mean(rows) | {"name": self.name, "seed": None, "seeds": len(rows)}
        row |= {f"{key}_sd": stdev(r.get(key, 0) for r in rows) for key in ("bleu", "laal")}
        for metric in self.systems[0].resampled if self.has_outputs else ():
            row[f"{metric}_ci"] = bootstrap.interval(self.resampled(metric))
        return rounded(row)


@dataclass
class Report:
    """Systems on one test set, and the comparisons that are asked for."""

    title: str
    systems: list[System]
    note: str = ""
    comparisons: Sequence[Sequence[str]] = ()  # pairs of group names
    published: list[Row] = field(default_factory=list)
    tokenize: str | None = None
    known_tests: Sequence[Row] = ()  # for pairs of which a row has only its figures
    # Each curve's name, and patterns for its rows. The first is tested against the others.
    curves: Mapping[str, Sequence[str]] = field(default_factory=dict)
    equal_latency: Mapping[str, Sequence[float]] = field(default_factory=dict)  # a measure's lags
    x: str = "laal"  # the measure of latency that the pictures have

    @cached_property
    def groups(self) -> dict[str, Group]:
        groups: dict[str, Group] = {}
        for system in self.systems:
            name = system.facts.get("group") or system.facts["name"]
            groups.setdefault(name, Group(name, [])).systems.append(system)
        return groups

    @property
    def rows(self) -> list[Row]:
        """A row for each group."""
        return [group.row for group in self.groups.values()]

    @cached_property
    def tests(self) -> list[Row]:
        """The paired tests whose two rows are both there."""
        tests = []
        for first, second in self.comparisons:
            if first not in self.groups or second not in self.groups:
                continue
            a, b = self.groups[first], self.groups[second]
            if not (a.has_outputs and b.has_outputs):
                tests += [t for t in self.known_tests if (t["a"], t["b"]) == (first, second)][:1]
                continue
            test: Row = {"a": first, "b": second}
            for metric in a.systems[0].resampled:
                differences = a.resampled(metric) - b.resampled(metric, side=1)
                test |= {
                    metric: a.row.get(metric, 0) - b.row.get(metric, 0),
                    f"{metric}_ci": bootstrap.interval(differences),
                    f"{metric}_p": bootstrap.p_value(differences),
                }
            tests.append(rounded(test))
        return tests


def rounded(value: Any) -> Any:
    """To four places, so that a results file changes only when a result does."""
    if isinstance(value, dict):
        return {key: item if key == "setting" else rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
