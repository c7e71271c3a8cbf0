"""Holds CTC-wait at a target lag while it trains.

The lag of greedy decoding is steep in α, and far from the expectation over all paths. So α follows
the lag of the greedy paths through the training sentences, which an update has scored anyway.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from fairseq import metrics

from simulwait.core.errors import InputError
from simulwait.core.spelling import Speller
from simulwait.core.trace import Trace
from simulwait.core.words import split
from simulwait.fairseq_plugin.criterions.base import Log, SimultaneousCriterion, Start, total
from simulwait.networks.card import Card
from simulwait.policies.calibration import Pairs, Point, Target, mean_lags
from simulwait.scoring.latency import reference_length

_DEFAULT_SHARE, _GREATEST_DEFAULT = 0.5, 5.0  # of the mean source length; in words
_UPDATES_BETWEEN = 20
_FIRST_ALPHA = 1.5  # over the mean source length
_GAIN = 0.3  # on log α, for a miss of that whole length
_LEAST_ALPHA, _GREATEST_ALPHA = 1e-3, 10.0
# The sums that the control needs. The last two are the misses of paths that never and always wait.
_SUMS = "paths", "path_lag", "path_latency", "least_miss", "greatest_miss"


def stored_target(state: dict[str, Any]) -> Target | None:
    """The target in a criterion's stored state."""
    if latency := state.get("target_latency"):
        return Target("latency", latency)
    return Target("lag", lag) if (lag := state.get("target_lag")) else None


def target_state(target: Target | None) -> dict[str, Any]:
    """What ``stored_target`` reads."""
    return {f"target_{target.measure}": target.value} if target else {}


def default_target(card: Card, held_out: Pairs) -> Target:
    """A LAAL of half the sources' mean length, within limits."""
    return Target(
        "lag", min(max(1, _DEFAULT_SHARE * _mean_words(card, held_out)), _GREATEST_DEFAULT)
    )


def _mean_words(card: Card, held_out: Pairs) -> float:
    return max(1, fmean(len(split(text, not card.source.is_segmented)) for text, _ in held_out))


def path_lags(
    card: Card, source: Sequence[int], target: Sequence[int], paths: Sequence[Sequence[int]]
) -> list[Point]:
    """The lags of paths through one sentence pair, whose two sides end in ``</s>``. A path has the
    number of source positions that were read at each target position."""
    text, words = "", [0]
    for token in source[:-1]:
        text += card.source.spelled[token]
        words.append(len(split(text, characters=not card.source.is_segmented)))
    speller = Speller(card.target_unit)
    texts = [*(card.target.spelled[token] for token in target[:-1]), " "]
    completed = [len(speller.add(text)) for text in texts]
    length, pieces = reference_length(speller.text, card.target_unit), len(source) - 1

    def lags(path: Sequence[int]) -> Point:
        read = [min(positions, pieces) for positions in path]
        delays = [words[i] for i, units in zip(read, completed, strict=True) for _ in range(units)]
        trace = Trace(
            "", "", "", delays, words[-1], piece_delays=read[:-1], source_piece_count=pieces
        )
        return mean_lags(0.0, [trace], [length])

    return list(map(lags, paths))


class LagControlledCriterion(SimultaneousCriterion):
    """A criterion with the paper's delay penalty, whose weight ``alpha`` is either fixed or follows
    a ``target``. Its flags include ``--target-lag``, ``--target-latency`` and ``--delay-penalty``.
    """

    def __init__(self, cfg: Any, task: Any) -> None:
        super().__init__(cfg, task)
        cfg = self.cfg
        if [cfg.target_lag, cfg.target_latency, cfg.delay_penalty].count(None) < 2:
            raise InputError(
                "--target-lag, --target-latency and --delay-penalty each set α; give one of them"
            )
        for name, value in ("lag", cfg.target_lag), ("latency", cfg.target_latency):
            if value is not None and not 1 <= value < math.inf:
                raise InputError(f"--target-{name} must be at least 1, not {value}")
        if not min(cfg.delay_penalty or 0, cfg.ctc_weight) >= 0:
            raise InputError("--delay-penalty and --ctc-weight cannot be negative")
        self.target = stored_target(
            {"target_lag": cfg.target_lag, "target_latency": cfg.target_latency}
        )
        self.is_controlled = cfg.delay_penalty is None
        self.alpha: float = cfg.delay_penalty or 0.0
        self._sums = dict.fromkeys(_SUMS, 0.0)
        self._length = 1.0  # the mean source length, in the target's unit

    def begin_training(self, start: Start | None, held_out: Pairs) -> None:
        if not self.is_controlled:
            return
        card = self.task.card
        pieces = max(1, fmean(len(card.source.encode(text)) for text, _ in held_out))
        self.alpha = _FIRST_ALPHA / pieces
        if start and stored_target(start.state):
            self.load_state(start.state)
            if start.resuming:  # It keeps the target that it began with.
                self.target = self.target or stored_target(start.state)
                self._sums |= start.state.get("sums", {})
        self.target = self.target or default_target(card, held_out)
        self._length = _mean_words(card, held_out) if self.target.measure == "lag" else pieces

    def state(self) -> dict[str, Any]:
        return {"delay_penalty": self.alpha, "sums": dict(self._sums)} | target_state(self.target)

    def load_state(self, state: dict[str, Any]) -> None:
        self.alpha = state.get("delay_penalty") or self.alpha

    def path_log(
        self, source: Sequence[int], target: Sequence[int], path: Sequence[int], rate: int
    ) -> Log:
        """The logging output for one sentence's greedy path. Each write reads ``rate`` pieces."""
        assert self.target
        never = [1 + rate * j for j in range(len(target) - 1)] + [len(source)]
        always = [len(source)] * len(target)
        taken, least, greatest = path_lags(self.task.card, source, target, [path, never, always])
        misses = self.target.miss(least), self.target.miss(greatest)
        return dict(zip(_SUMS, (1, taken.lag, taken.latency, *misses), strict=True))

    def after_update(self, logs: Sequence[Log]) -> None:
        """α stays where it is while the target is out of reach, since more of it would only harm
        the translation."""
        if not self.target:
            return
        sums = self._sums = {key: self._sums[key] + float(total(logs, key)) for key in _SUMS}
        if (self.update + 1) % _UPDATES_BETWEEN == 0 and sums["paths"]:
            mean = Point(
                0.0, sums["path_lag"] / sums["paths"], sums["path_latency"] / sums["paths"]
            )
            if sums["least_miss"] <= 0 <= sums["greatest_miss"]:
                alpha = self.alpha * math.exp(_GAIN * self.target.miss(mean) / self._length)
                self.alpha = min(max(alpha, _LEAST_ALPHA), _GREATEST_ALPHA)
            metrics.log_scalar("lag", mean.lag, round=2)
            metrics.log_scalar("latency", mean.latency, round=2)
            self._sums = dict.fromkeys(_SUMS, 0.0)
        metrics.log_scalar("alpha", self.alpha, weight=0, round=4)
