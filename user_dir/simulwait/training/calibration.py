"""Finds how far behind a model's own wait stays at each setting, for ``--lag``."""

import logging
import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

import numpy

from simulwait.core.decoder import Decoder
from simulwait.core.model import Model
from simulwait.core.trace import Trace
from simulwait.models.native.read_head import GREATEST_PRICE, LEAST_PRICE
from simulwait.models.translator import translate_with
from simulwait.policies.lag import OwnWait
from simulwait.scoring.latency import reference_length, word_latencies

logger = logging.getLogger(__name__)

# From the most eager to the most patient.
_PRICES = numpy.geomspace(GREATEST_PRICE, LEAST_PRICE, 9).tolist()
_BIASES = [-8.0, -4.0, -2.5, -1.5, -0.75, 0.0, 0.75, 1.5, 2.5, 4.0, 8.0]


def own_traces(model: Model, sources: Sequence[str], setting: float) -> list[Trace]:
    decoder = Decoder(model, OwnWait(setting, model.info.reads_each_step))
    return translate_with(decoder, sources, split=False)


def calibrate(model: Model, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
    """``Card.lags``, from SimulEval's LAAL on (source, reference) pairs."""
    sources, references = zip(*pairs, strict=True)
    lengths = [reference_length(reference, model.info.target_unit) for reference in references]
    gated = model.info.reads_each_step
    values, lags = _BIASES if gated else _PRICES, []
    for value in values:
        traces = own_traces(model, sources, value if gated else math.log(value))
        timed = [(t, length) for t, length in zip(traces, lengths, strict=True) if t.delays]
        laal = [word_latencies(t.delays, t.source_length, length)["laal"] for t, length in timed]
        lags.append(fmean(laal or [0]))
        logger.info("calibrating the lags, %d of %d: %.2f", len(lags), len(values), lags[-1])
    lags.append(fmean([trace.source_length for trace, _ in timed] or [0]))
    return [[lag, value] for lag, value in zip(accumulate(lags, max), [*values, 0.0], strict=True)]
