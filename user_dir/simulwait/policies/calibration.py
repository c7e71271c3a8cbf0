"""Measures which lag each setting of a model's policy gives. That makes its ``LagTable``."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean
from typing import Literal, NamedTuple

import numpy

from simulwait.core.batching import translate_by_each
from simulwait.core.decoder import Decoder
from simulwait.core.model import Model
from simulwait.core.trace import Trace
from simulwait.core.words import split
from simulwait.scoring.latency import paper_latency, reference_length, word_latencies

logger = logging.getLogger(__name__)

Pairs = Sequence[tuple[str, str]]  # sources and references

_TOLERANCE = 0.02  # as a share of the target
_MOST_REFINEMENTS = 4


class Point(NamedTuple):
    """The mean lags that one setting gives."""

    setting: float
    lag: float  # LAAL, in words
    latency: float  # the paper's, in pieces


class Target(NamedTuple):
    """The mean lag that a model is trained for."""

    measure: Literal["lag", "latency"]  # a field of ``Point``
    value: float

    def miss(self, point: Point) -> float:
        return (point.lag if self.measure == "lag" else point.latency) - self.value


def mean_lags(setting: float, traces: Sequence[Trace], lengths: Sequence[int]) -> Point:
    """``lengths`` are those of the references."""
    timed = [(t, n) for t, n in zip(traces, lengths, strict=True) if t.delays]
    laals = [word_latencies(t.delays, t.source_length, n)["laal"] for t, n in timed]
    return Point(setting, fmean(laals or [0]), fmean(map(paper_latency, traces)))


def measure_settings(
    model: Model, settings: Sequence[float], sources: Sequence[str], lengths: Sequence[int]
) -> list[Point]:
    """Translates the sources at each setting of the policy that serves the model's ``--lag``."""
    policy = model.info.lag_table.policy if model.info.lag_table else model.info.own_wait
    decoders = [Decoder(model, replace(policy, setting=setting)) for setting in settings]
    each = zip(settings, translate_by_each(decoders, sources, split=False), strict=True)
    points = [mean_lags(setting, traces, lengths) for setting, traces in each]
    logger.info("calibrating the lags: %s", ", ".join(f"{point.lag:.2f}" for point in points))
    return points


class Calibration:
    """The lags of a model's own wait on held-out pairs. ``settings`` go from eager to patient."""

    def __init__(self, model: Model, pairs: Pairs, settings: Sequence[float]) -> None:
        self._model, self._sources = model, [source for source, _ in pairs]
        self._lengths = [reference_length(text, model.info.target_unit) for _, text in pairs]
        self.points = measure_settings(model, settings, self._sources, self._lengths)

    def nearest(self, target: Target) -> Point:
        """The point that is nearest to the target. Settings between the known ones are measured
        and added, until one is near enough."""
        for _ in range(_MOST_REFINEMENTS):
            misses = list(accumulate(map(target.miss, self.points), max))
            is_near = min(abs(target.miss(p)) for p in self.points) < _TOLERANCE * target.value
            if is_near or not misses[0] < 0 < misses[-1]:
                break
            setting = float(numpy.interp(0, misses, [point.setting for point in self.points]))
            (point,) = measure_settings(self._model, [setting], self._sources, self._lengths)
            self.points.insert(sum(miss < 0 for miss in misses), point)
        return min(self.points, key=lambda point: abs(target.miss(point)))

    def rows(self) -> list[tuple[float, float]]:
        """Pairs of a LAAL and its setting. The lags are made to rise."""
        lags = accumulate((point.lag for point in self.points), max)
        return [(lag, point.setting) for lag, point in zip(lags, self.points, strict=True)]

    def mean_source_length(self) -> float:
        characters = not self._model.info.segmented_source
        counts = [len(split(source, characters)) for source in self._sources]
        return fmean([count for count in counts if count] or [0])
