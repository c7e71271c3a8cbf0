"""Compares curves of quality against latency at equal latency, by a paired bootstrap."""

from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import numpy

from simulwait.experiment.report.names import Row
from simulwait.experiment.report.results import Group, Report, System, rounded
from simulwait.scoring import bootstrap

_NEAR = 0.1  # words; a curve counts as level so far past its ends, and has no value beyond


def is_full_sentence(row: Row) -> bool:
    """Whether the system wrote nothing before any source's end."""
    return row["system"] == "full" or row.get("waited_to_end") == 1


@dataclass
class Curve:
    """One system at several latencies, and perhaps on full sentences too."""

    name: str
    groups: list[Group]

    @cached_property
    def points(self) -> list[Group]:
        return [group for group in self.groups if not is_full_sentence(group.row)]

    @cached_property
    def seeds(self) -> list[list[System]]:
        """Each seed's points. Only the seeds that have all the points count."""
        by_seed = defaultdict(list)
        for system in (system for group in self.points for system in group.systems):
            by_seed[system.facts.get("seed")].append(system)
        whole = [systems for systems in by_seed.values() if len(systems) == len(self.points)]
        return whole or [[group.systems[0] for group in self.points]]

    def reaches(self, measure: str, lag: float) -> bool:
        lags = [group.row[measure] for group in self.points if measure in group.row]
        return bool(lags) and min(lags) - _NEAR <= lag <= max(lags) + _NEAR

    def bleu_at(self, measure: str, lags: list[float]) -> numpy.ndarray:
        """[seeds, 1 + resamples, lags]: the interpolated BLEU, first on the test set itself."""
        return numpy.array([_interpolated(systems, measure, lags) for systems in self.seeds])


def _interpolated(systems: list[System], measure: str, lags: list[float]) -> numpy.ndarray:
    points = [
        [
            [system.row[measure], *bootstrap.means(system.summary.each(measure))],
            [system.row["bleu"], *system.resampled["bleu"]],
        ]
        for system in systems
        if system.summary and measure in system.row
    ]
    test_sets = numpy.array(points).transpose(2, 1, 0)
    return numpy.array([numpy.interp(lags, sorted(x), y[x.argsort()]) for x, y in test_sets])


def curves_of(report: Report) -> list[Curve]:
    """The report's curves, each with those of its rows that have outputs."""
    groups = [group for group in report.groups.values() if group.has_outputs]
    return [
        Curve(name, [g for g in groups if any(fnmatchcase(g.name, p) for p in patterns)])
        for name, patterns in report.curves.items()
    ]


def _gain(differences: numpy.ndarray, gain: float) -> Row:
    interval, p = bootstrap.interval(differences), bootstrap.p_value(differences)
    return {"gain": float(gain), "gain_ci": interval, "gain_p": p}


def equal_latency(report: Report) -> list[Row]:
    """Each curve's BLEU at each lag that it reaches, and the first curve's gain on it there."""
    rows: list[Row] = []
    for measure, lags in report.equal_latency.items():
        first: dict[float, numpy.ndarray] = {}
        for number, curve in enumerate(curves_of(report)):
            if not (reached := [lag for lag in lags if curve.reaches(measure, lag)]):
                continue
            each = dict(zip(reached, curve.bleu_at(measure, reached).T, strict=True))
            first = first if number else each
            for lag, scores in each.items():  # [1 + resamples, seeds]
                row = {"curve": curve.name, "measure": measure, "lag": lag}
                row |= {"seeds": len(scores[0]), "bleu": float(scores[0].mean())}
                if len(scores[0]) > 1:
                    row["bleu_sd"] = float(scores[0].std(ddof=1))
                if number and lag in first:
                    ours, theirs = first[lag][1:].T, scores[1:].T
                    differences = bootstrap.over_seeds(ours) - bootstrap.over_seeds(theirs, side=1)
                    row |= _gain(differences, first[lag][0].mean() - scores[0].mean())
                rows.append(rounded(row))
    return rows
