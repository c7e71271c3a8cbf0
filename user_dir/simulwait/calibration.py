"""Finds how far behind the learned policy stays at each price, so that users can ask for a lag."""

import logging
from collections.abc import Callable, Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy

from simulwait.backbones.read_head import GREATEST_PRICE, LEAST_PRICE
from simulwait.scoring.latency import reference_length, word_latencies
from simulwait.translator import Translator

logger = logging.getLogger(__name__)

# From the most eager to the most patient.
PRICES = numpy.geomspace(GREATEST_PRICE, LEAST_PRICE, 9).tolist()
BIASES = [-8.0, -4.0, -2.5, -1.5, -0.75, 0.0, 0.75, 1.5, 2.5, 4.0, 8.0]


def calibrate(
    translator: Translator,
    pairs: Sequence[tuple[str, str]],
    policy: Callable[[float], Any],
    settings: Sequence[float],
) -> list[list[float]]:
    """``Card.lags``, from SimulEval's LAAL on (source, reference) pairs."""
    unit = translator.target_unit

    def laal(**policy: Any) -> float:
        traces = translator.translate([source for source, _ in pairs], **policy)
        lags = [
            word_latencies(t.delays, len(source.split()), reference_length(reference, unit))["laal"]
            for t, (source, reference) in zip(traces, pairs, strict=True)
            if t.delays
        ]
        return fmean(lags or [0])

    lags = []
    for setting in settings:
        lags.append(laal(policy=policy(setting)))
        logger.info("calibrating the lags, %d of %d: %.2f", len(lags), len(settings), lags[-1])
    lags.append(fmean(len(source.split()) for source, _ in pairs))
    return [[lag, value] for lag, value in zip(accumulate(lags, max), [*settings, 0.0], strict=True)]
