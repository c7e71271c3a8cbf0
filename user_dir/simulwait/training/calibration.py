"""Finds how far behind a model's own wait stays at each setting, for ``--lag``."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean, median

import numpy
from tqdm import tqdm

from simulwait.core.decoder import Decoder
from simulwait.core.drafting import DraftDecoder
from simulwait.core.model import Drafter, Model
from simulwait.core.trace import Trace
from simulwait.models.native.read_head import GREATEST_PRICE, LEAST_PRICE
from simulwait.models.pretrained.learned import Learned
from simulwait.models.translator import translate_by_each, translate_with
from simulwait.policies.lag import OwnWait
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.scoring.latency import reference_length, word_latencies

logger = logging.getLogger(__name__)

# From the most eager to the most patient.
_PRICES = numpy.geomspace(GREATEST_PRICE, LEAST_PRICE, 9).tolist()
_BIASES = [-8.0, -4.0, -2.5, -1.5, -0.75, 0.0, 0.75, 1.5, 2.5, 4.0, 8.0]
_WAIT_BIASES = [0.0, 2.2, 3.6, 4.8, 5.9, 7.5]
_UNSEEN = 0.2  # words that LAAL gains from references, whose lengths vary more; on T5's dev set
_AT_ONCE = 32  # sentences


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


def calibrate_unaided(
    waiting: Callable[[Learned], Drafter], blank: Learned, sources: Sequence[str]
) -> Learned:
    """For a model that `simulwait learn` has tuned. Its own full-sentence translations stand in
    for references."""
    full = translate_with(DraftDecoder(waiting(blank), FULL_SENTENCE), sources, split=False)
    lengths = [len(trace.delays) for trace in full]
    ratio = median(len(t.pieces or ()) / t.source_length for t in full)  # a few stop short
    model = waiting(learned := replace(blank, length_ratio=ratio))
    decoders = [DraftDecoder(model, OwnWait(setting)) for setting in _WAIT_BIASES]
    lags: list[list[float]] = [[] for _ in decoders]
    order = sorted(range(len(sources)), key=lambda n: full[n].source_length)
    parts = [order[start : start + _AT_ONCE] for start in range(0, len(order), _AT_ONCE)]
    for part in tqdm(parts, "calibrating", unit="batch"):
        found = translate_by_each(decoders, [sources[n] for n in part], split=False)
        for own, traces in zip(lags, found, strict=True):
            for n, trace in zip(part, traces, strict=True):
                own.append(word_latencies(trace.delays, trace.source_length, lengths[n])["laal"])
    rising = accumulate((fmean(own) + _UNSEEN for own in lags), max)
    return replace(learned, lags=list(zip(rising, _WAIT_BIASES, strict=True)))
