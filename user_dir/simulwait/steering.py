"""Holds CTC-wait at a latency while it trains.

The latency of greedy decoding is steep in α, and far from the lattice's expectation. So it is
measured, on validation sources, and α follows it. What is left over goes into a bias on the gate.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from simulwait.policies.gate import Gate
from simulwait.scoring.latency import paper_latency
from simulwait.translator import Translator

DEFAULT_SHARE = 0.45  # of the mean source length, as in the paper's best row
UPDATES_BETWEEN = 20
_SENTENCES = 48
_GAIN = 0.3  # on log α, for a miss of one whole source length
_LEAST_ALPHA, _GREATEST_ALPHA = 1e-3, 10.0
_GREATEST_BIAS = 16.0
_HALVINGS = 9


def latency(translator: Translator, sources: Sequence[str], bias: float) -> float:
    """The paper's measure."""
    traces = translator.translate(sources, policy=Gate(bias))
    return fmean(paper_latency(t.piece_delays, len(t.source_pieces)) for t in traces)


def turn(sources: Sequence[str], update: int) -> Sequence[str]:
    """Those of ``sources`` that are to be measured at this update. Each turn is spread evenly."""
    turns = max(1, len(sources) // _SENTENCES)
    return sources[update // UPDATES_BETWEEN % turns :: turns]


def next_alpha(alpha: float, miss: float) -> float:
    """``miss`` is the latency less its target, as a share of the mean source length."""
    return min(max(alpha * math.exp(_GAIN * miss), _LEAST_ALPHA), _GREATEST_ALPHA)


def bias_for(translator: Translator, sources: Sequence[str], target: float) -> tuple[float, float]:
    """The bias whose latency is nearest to ``target``, and that latency."""
    low, high, tried = -_GREATEST_BIAS, _GREATEST_BIAS, {}
    for _ in range(_HALVINGS):
        bias = (low + high) / 2
        tried[bias] = latency(translator, sources, bias)
        if abs(tried[bias] - target) < 0.01 * target:
            break
        low, high = (bias, high) if tried[bias] < target else (low, bias)
    return min(tried.items(), key=lambda trial: abs(trial[1] - target))
