"""Finds how far behind a model's own wait stays at each setting, for ``--lag``."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from statistics import fmean

import numpy

from simulwait.core.decoder import Decoder
from simulwait.core.model import Model
from simulwait.core.policy import Policy
from simulwait.core.trace import Trace
from simulwait.core.words import split
from simulwait.models.native.read_head import GREATEST_PRICE, LEAST_PRICE
from simulwait.models.translator import translate_by_each
from simulwait.policies.lag import StepWait
from simulwait.scoring.latency import reference_length, word_latencies

logger = logging.getLogger(__name__)

# Both run from the most eager setting to the most patient.
_PRICES = numpy.geomspace(GREATEST_PRICE, LEAST_PRICE, 9).tolist()
_BIASES = [-8.0, -4.0, -2.5, -1.5, -0.75, 0.0, 0.75, 1.5, 2.5, 4.0, 8.0]


def own_traces(model: Model, sources: Sequence[str], setting: float) -> list[Trace]:
    decoder = Decoder(model, replace(model.info.own_wait, setting=setting))
    return translate_by_each([decoder], sources, split=False)[0]


def mean_laal(traces: Sequence[Trace], lengths: Sequence[int]) -> float:
    """``lengths`` are those of the references."""
    timed = [(t, n) for t, n in zip(traces, lengths, strict=True) if t.delays]
    return fmean([word_latencies(t.delays, t.source_length, n)["laal"] for t, n in timed] or [0])


def measure_lags(
    model: Model, policies: Sequence[Policy], sources: Sequence[str], lengths: Sequence[int]
) -> list[float]:
    """The mean LAAL under each policy, made to rise."""
    decoders, lags = [Decoder(model, policy) for policy in policies], []
    for _, sharing in groupby(decoders, lambda decoder: decoder.batch_key):
        for traces in translate_by_each(list(sharing), sources, split=False):
            lags.append(mean_laal(traces, lengths))
            logger.info("calibrating the lags, %d of %d: %.2f", len(lags), len(policies), lags[-1])
    return list(accumulate(lags, max))


def calibrate(model: Model, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
    """``Card.lags``, from pairs of a source and its reference."""
    sources, references = zip(*pairs, strict=True)
    lengths = [reference_length(reference, model.info.target_unit) for reference in references]
    is_gated = isinstance(model.info.own_wait, StepWait)
    values = _BIASES if is_gated else _PRICES
    waits = [replace(model.info.own_wait, setting=v if is_gated else math.log(v)) for v in values]
    lags = measure_lags(model, waits, sources, lengths)
    counts = [len(split(source, not model.info.segmented_source)) for source in sources]
    whole = max(lags[-1], fmean([count for count in counts if count] or [0]))
    return [*map(list, zip(lags, values, strict=True)), [whole, 0.0]]
