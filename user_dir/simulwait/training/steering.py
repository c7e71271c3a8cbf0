"""Holds CTC-wait at a latency while it trains.

The latency of greedy decoding is steep in α, and far from the lattice's expectation. So it is
measured, on validation sources, and α follows it. What is left over goes into a bias on the gate.
"""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from simulwait.core.model import Model
from simulwait.models.native.card import Card
from simulwait.scoring.latency import paper_latency
from simulwait.training.calibration import own_traces

_DEFAULT_SHARE = 0.45  # of the mean source length, as in the paper's best row
_UPDATES_BETWEEN, _SENTENCES = 20, 48
_FIRST_ALPHA = 1.5  # over the mean source length
_GAIN = 0.3  # on log α, for a miss of that whole length
_LEAST_ALPHA, _GREATEST_ALPHA = 1e-3, 10.0
_GREATEST_BIAS, _HALVINGS = 16.0, 9


def latency(model: Model, sources: Sequence[str], bias: float) -> float:
    """The paper's measure."""
    traces = own_traces(model, sources, bias)
    return fmean(map(paper_latency, traces))


class Steering:
    """All that it has learned is on the ``card``, so a resumed run goes on as an unbroken one."""

    def __init__(self, card: Card, sources: Sequence[str], target: float | None) -> None:
        self._card, self._sources = card, sources
        self._length = max(1, fmean(len(card.source.encode(source)) for source in sources))
        self._target = card.target_latency = target or max(1, _DEFAULT_SHARE * self._length)
        card.delay_penalty = card.delay_penalty or _FIRST_ALPHA / self._length
        self._last_update = 0

    def before_update(self, update: int, model: Callable[[], Model]) -> float | None:
        """Now and then measures a part of the sources, moves α, and returns that latency."""
        if update % _UPDATES_BETWEEN or update == self._last_update:
            return None
        self._last_update, turns = update, max(1, len(self._sources) // _SENTENCES)
        found = latency(model(), self._sources[update // _UPDATES_BETWEEN % turns :: turns], 0.0)
        assert self._card.delay_penalty
        alpha = self._card.delay_penalty * math.exp(_GAIN * (found - self._target) / self._length)
        self._card.delay_penalty = min(max(alpha, _LEAST_ALPHA), _GREATEST_ALPHA)
        return found

    def set_bias(self, model: Model) -> float:
        """Finds the bias whose latency is nearest to the target, and returns that latency."""
        low, high, tried = -_GREATEST_BIAS, _GREATEST_BIAS, {}
        for _ in range(_HALVINGS):
            bias = (low + high) / 2
            tried[bias] = latency(model, self._sources, bias)
            if abs(tried[bias] - self._target) < 0.01 * self._target:
                break
            low, high = (bias, high) if tried[bias] < self._target else (low, bias)
        self._card.wait_bias = min(tried, key=lambda bias: abs(tried[bias] - self._target))
        return tried[self._card.wait_bias]
