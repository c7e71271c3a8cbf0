"""Holds CTC-wait at a target lag while it trains.

The lag of greedy decoding is steep in α, and far from the lattice's expectation. So it is measured
on validation sentences, and α follows it. What is left over goes into a bias on the gate.
"""

import logging
import math
from collections.abc import Callable, Sequence
from statistics import fmean

from simulwait.core.model import Model
from simulwait.core.words import split
from simulwait.models.native.card import Card
from simulwait.scoring.latency import paper_latency, reference_length
from simulwait.training.calibration import mean_laal, own_traces

logger = logging.getLogger(__name__)

Pairs = Sequence[tuple[str, str]]  # sources and references

_DEFAULT_SHARE, _GREATEST_DEFAULT = 0.5, 5.0  # of the mean source length; in words
_UPDATES_BETWEEN, _SENTENCES = 20, 48
_FIRST_ALPHA = 1.5  # over the mean source length
_GAIN = 0.3  # on log α, for a miss of that whole length
_LEAST_ALPHA, _GREATEST_ALPHA = 1e-3, 10.0
_GREATEST_BIAS, _HALVINGS = 16.0, 15
_TOLERANCE = 0.01  # as a share of the target


def measure(model: Model, pairs: Pairs, bias: float) -> dict[str, float]:
    """The mean ``lag``, which is LAAL in words, and the paper's mean ``latency`` in pieces."""
    traces = own_traces(model, [source for source, _ in pairs], bias)
    lengths = [reference_length(reference, model.info.target_unit) for _, reference in pairs]
    return {"lag": mean_laal(traces, lengths), "latency": fmean(map(paper_latency, traces))}


class LagController:
    """It aims at the card's ``target_latency`` if there is one, and else at its ``target_lag``.

    All that it learns is on the card, so a resumed run goes on as an unbroken one.
    """

    def __init__(self, card: Card, pairs: Pairs) -> None:
        self._card, self._pairs = card, pairs
        pieces = max(1, fmean(len(card.source.encode(source)) for source, _ in pairs))
        words = max(1, fmean(len(split(s, not card.source.is_segmented)) for s, _ in pairs))
        if card.target_latency:
            self._name, self._target, self._length = "latency", card.target_latency, pieces
        else:
            default = min(max(1, _DEFAULT_SHARE * words), _GREATEST_DEFAULT)
            card.target_lag = card.target_lag or default
            self._name, self._target, self._length = "lag", card.target_lag, words
        card.delay_penalty = card.delay_penalty or _FIRST_ALPHA / pieces
        self._last_update, self._has_warned = 0, False

    def _miss(self, found: dict[str, float]) -> float:
        return found[self._name] - self._target

    def _limit(self, model: Model, pairs: Pairs, miss: float) -> float | None:
        """If the target cannot be reached, the nearest value that any gate gives. That is the
        value of a gate that never waits, or of one that always does."""
        found = measure(model, pairs, -math.copysign(math.inf, miss))
        return found[self._name] if self._miss(found) * miss > 0 else None

    def before_update(self, update: int, decoding: Callable[[], Model]) -> dict[str, float]:
        """Now and then measures a part of the sentences, moves α, and returns what it measured.

        α stays where it is while the target is out of reach, since more of it would only harm the
        translation.
        """
        if update % _UPDATES_BETWEEN or update == self._last_update:
            return {}
        self._last_update, turns = update, max(1, len(self._pairs) // _SENTENCES)
        model, pairs = decoding(), self._pairs[update // _UPDATES_BETWEEN % turns :: turns]
        found = measure(model, pairs, 0.0)
        if self._limit(model, pairs, self._miss(found)) is None:
            assert self._card.delay_penalty
            alpha = self._card.delay_penalty * math.exp(_GAIN * self._miss(found) / self._length)
            self._card.delay_penalty = min(max(alpha, _LEAST_ALPHA), _GREATEST_ALPHA)
        return found

    def set_bias(self, model: Model) -> dict[str, float]:
        """Finds the bias that comes nearest to the target, and returns what it measured there."""
        low, high, tried = -_GREATEST_BIAS, _GREATEST_BIAS, {}
        for _ in range(_HALVINGS):
            bias = (low + high) / 2
            tried[bias] = measure(model, self._pairs, bias)
            if abs(self._miss(tried[bias])) < _TOLERANCE * self._target:
                break
            low, high = (bias, high) if self._miss(tried[bias]) < 0 else (low, bias)
        else:
            self._warn_if_out_of_reach(model, self._miss(tried[bias]))
        self._card.wait_bias = min(tried, key=lambda bias: abs(self._miss(tried[bias])))
        return tried[self._card.wait_bias]

    def _warn_if_out_of_reach(self, model: Model, miss: float) -> None:
        if not self._has_warned and (limit := self._limit(model, self._pairs, miss)) is not None:
            self._has_warned = True
            logger.warning(
                "--target-%s %g cannot be reached: the model has %.2f if it %s waits, so α is held",
                *(self._name, self._target, limit, "never" if miss > 0 else "always"),
            )
