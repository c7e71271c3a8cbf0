"""``--lag`` for a model without a wait of its own: a fixed rule that corrects itself as it goes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy

from simulwait.core.policy import Policy, PolicyState, Reads
from simulwait.policies.evidence import LEAST_REACH, Weights, evidence

_WEIGHTS = Weights(
    distance=0.55,
    peak=0.45,
    confidence=1.35,
    agreement=0.73,
    drafted=0.1,
    clause_end=0.55,
    backlog=0.15,
)
_EVIDENCE_LAG = 0.8  # About how far LAAL lies above the evidence that is asked for.
# Those of T5-small into German. They serve for any model with attention that has no profile.
USUAL_LAGS = (2.73, 2.5), (3.06, 3.0), (3.87, 4.0), (5.38, 6.0)
_PACE_LAG = 0.7  # The part of LAAL that the draft's own pace does not show.
_REFERENCE_LAG = 0.4  # The part that only a reference's length would show.


@dataclass(frozen=True)
class Steered(Policy):
    """The draft gives the pace, so no length ratio of the two languages has to be known."""

    lag: float = math.inf
    attends: bool = False
    lags: tuple[tuple[float, float], ...] = ()  # Rising pairs of a LAAL and the aim that gave it.
    needs_draft = corrects = True

    def _setting(self) -> float:
        """The lag to aim at, so that the one asked for comes out."""
        found, settings = numpy.array(self.lags or [(0, 0)]).T
        return self.lag + float(numpy.interp(self.lag, found, settings - found))

    def should_read(self, now: PolicyState) -> Reads:
        setting = self._setting()
        aims = [setting + correction for correction in now.corrections]
        return self._lacks_evidence(now, aims) if self.attends else self._is_ahead(now, aims)

    def _lacks_evidence(self, now: PolicyState, aims: list[float]) -> list[bool]:
        """AlignAtt, with the mean distance of the attention, and with other signs added to it."""
        found = evidence(now, _WEIGHTS, [max(LEAST_REACH, aim - 0.5) for aim in aims])
        needed = numpy.array(aims) * (1 + _WEIGHTS.backlog) - _EVIDENCE_LAG
        return list(map(bool, found < needed))

    def _is_ahead(self, now: PolicyState, aims: list[float]) -> list[bool]:
        """An even pace. It is quicker if the sentence has so far lagged too much."""
        reads, rows = [], zip(now.words.tolist(), now.delays, now.draft, aims, strict=True)
        for words, delays, draft, aim in rows:
            pace = words / max(1, len(delays) + len(draft))  # source words for each target token
            *earlier, own = (d - n * pace - aim + _PACE_LAG for n, d in enumerate([*delays, words]))
            reads.append(own + sum(earlier) / (len(earlier) + 3) < 0)
        return reads

    def lag_error(self, delays: Sequence[int], words: int) -> float | None:
        """By the sentence's LAAL. One that is hardly longer than the lag tells nothing."""
        if words <= self.lag + 1:
            return None
        counted = delays[: 1 + sum(delay < words for delay in delays)]
        laal = fmean(delay - n * words / len(delays) for n, delay in enumerate(counted))
        return laal + _REFERENCE_LAG - self.lag
