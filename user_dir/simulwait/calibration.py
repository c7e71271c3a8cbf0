"""Finds how far behind the learned policy stays at each price, so that users can ask for a lag."""

import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy
import torch

from simulwait.backbones.multipath import Multipath
from simulwait.backbones.read_head import GREATEST_PRICE, LEAST_PRICE
from simulwait.card import Card
from simulwait.policies.adaptive import learned
from simulwait.scoring.latency import reference_length, word_latencies
from simulwait.translator import Translator

_PRICES = 9


def calibrate(card: Card, model: Multipath, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
    """``Card.lags``, from SimulEval's LAAL on (source, reference) pairs."""
    device: torch.device = model.output.weight.device
    translator = Translator(card, model.for_decoding(), device)

    def laal(**policy: Any) -> float:
        traces = translator.translate([source for source, _ in pairs], **policy)
        lags = [
            word_latencies(
                trace.delays, len(source.split()), reference_length(reference, card.target_unit)
            )["laal"]
            for trace, (source, reference) in zip(traces, pairs, strict=True)
            if trace.delays
        ]
        return fmean(lags or [0])

    prices = numpy.geomspace(GREATEST_PRICE, LEAST_PRICE, _PRICES).tolist()
    lags = [*(laal(policy=learned(model.head, price)) for price in prices), laal(lag=math.inf)]
    return [[lag, price] for lag, price in zip(accumulate(lags, max), [*prices, 0.0], strict=True)]
