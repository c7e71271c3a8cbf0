"""Finds how far behind a tuned model stays at each setting of its wait, without references."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean, median

from tqdm import tqdm

from simulwait.core.drafting import DraftDecoder
from simulwait.core.model import Drafter
from simulwait.models.pretrained.learned import Learned
from simulwait.models.translator import translate_by_each, translate_with
from simulwait.policies.lag import OwnWait
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.scoring.latency import word_latencies

_WAIT_BIASES = [0.0, 2.2, 3.6, 4.8, 5.9, 7.5]
_UNSEEN = 0.2  # words that LAAL gains from references, whose lengths vary more; on T5's dev set
_AT_ONCE = 32  # sentences


def calibrate(
    waiting: Callable[[Learned], Drafter], blank: Learned, sources: Sequence[str]
) -> Learned:
    """The model's own full-sentence translations stand in for references."""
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
