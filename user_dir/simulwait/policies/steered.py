"""``--lag`` for a model without a wait of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from simulwait.core.model import LagTable
from simulwait.core.policy import Policy, PolicyState, Reads
from simulwait.policies.evidence import LEAST_REACH, SignWeights, evidence

_WEIGHTS = SignWeights(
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
_USUAL_LAGS = (2.73, 2.5), (3.06, 3.0), (3.87, 4.0), (5.38, 6.0)
_PACE_LAG = 0.7  # The part of LAAL that the draft's own pace does not show.
_FAR = 1024.0  # More words than any sentence has.


@dataclass(frozen=True)
class Steered(Policy):
    """A rule that steers towards the lag that is its ``setting``. The draft gives the pace, so no
    length ratio of the two languages has to be known."""

    setting: float = math.inf
    attends: bool = False
    needs_draft = True

    def should_read(self, now: PolicyState) -> Reads:
        return self._lacks_evidence(now) if self.attends else self._is_ahead(now)

    def _lacks_evidence(self, now: PolicyState) -> list[bool]:
        """AlignAtt, with the mean distance of the attention, and with other signs added to it."""
        total = evidence(now, _WEIGHTS, reach=max(LEAST_REACH, self.setting - 0.5))
        return list(map(bool, total < self.setting * (1 + _WEIGHTS.backlog) - _EVIDENCE_LAG))

    def _is_ahead(self, now: PolicyState) -> list[bool]:
        """An even pace. It is quicker if the sentence has so far lagged too much."""
        reads, rows = [], zip(now.words.tolist(), now.delays, now.draft, strict=True)
        for words, delays, draft in rows:
            pace = words / max(1, len(delays) + len(draft))  # source words for each target token
            aim = self.setting - _PACE_LAG
            *earlier, current = (d - n * pace - aim for n, d in enumerate([*delays, words]))
            reads.append(current + sum(earlier) / (len(earlier) + 3) < 0)
        return reads


def steered_table(attends: bool, measured: Sequence[tuple[float, float]] = ()) -> LagTable:
    """The rule's table, from the ``measured`` pairs of a LAAL and a setting if there are any.
    Beyond them, the lag changes by as much as the setting does."""
    rows = list(measured or (_USUAL_LAGS if attends else [(1.0, 1.0)]))
    (least, first), (greatest, last) = rows[0], rows[-1]
    rows = [(least - _FAR, first - _FAR), *rows, (greatest + _FAR, last + _FAR)]
    return LagTable(Steered(attends=attends), rows)
