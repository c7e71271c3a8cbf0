"""The signs that a drafted word is safe to commit, and their weighted sum.

It is for a pretrained model, whose source positions are words.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy

from simulwait.core.policy import Policy, PolicyState, Reads

_MOST_AGREEING, _MOST_DRAFTED, LEAST_REACH = 2, 5, 3
_CLAUSE_ENDS = tuple(",;:，；：、")


class SignWeights(NamedTuple):
    """The weight of each sign that the next drafted word is safe to commit."""

    distance: float = 0.0  # the mean number of words that were read after those it attends to
    peak: float = 0.0  # the same for the one word that it attends to most
    confidence: float = 0.0  # its probability
    agreement: float = 0.0  # the earlier drafts that went on with it
    drafted: float = 0.0  # the words in the draft
    clause_end: float = 0.0  # whether the last source word ends a clause
    backlog: float = 0.0  # the source words that the translation is behind
    wait: float = 0.0  # the log odds of writing, by a model that has learned to wait


def evidence(
    now: PolicyState, weights: SignWeights, reach: float, length_ratio: float | None = None
) -> numpy.ndarray:
    """The weighted sum of the signs [B]. A distance counts up to ``reach``. Without a
    ``length_ratio``, the backlog is judged by the draft."""
    words, written = now.read.numpy(), now.written.numpy()
    drafted = numpy.array(list(map(len, now.draft)))
    paces = 1 / length_ratio if length_ratio else words / numpy.maximum(1, written + drafted)
    total = (
        weights.backlog * (words - written * paces)
        + weights.drafted * drafted.clip(max=_MOST_DRAFTED)
        + weights.agreement * (numpy.array(now.agreeing) - 1).clip(max=_MOST_AGREEING)
        + weights.clause_end * numpy.array([row[-1].endswith(_CLAUSE_ENDS) for row in now.source])
        + weights.confidence * now.confidence.numpy()
    )
    if weights.wait:
        total -= weights.wait * now.wait_odds(0.0).numpy()
    if now.attention is not None:
        attention = now.attention.numpy()
        distances = words[:, None] - 1 - numpy.arange(attention.shape[1])
        distances = numpy.minimum(distances, reach)
        total += weights.distance * (attention * distances).sum(1) / (attention.sum(1) + 1e-9)
        total += weights.peak * distances[range(len(now)), attention.argmax(axis=1)]
    return numpy.asarray(total)


@dataclass(frozen=True)
class TunedWait(Policy):
    """The policy of a pretrained model that has learned to wait. The model knows the risk of
    writing, and the other signs are a second opinion. The setting is the evidence that is asked
    for."""

    weights: SignWeights
    length_ratio: float
    setting: float = 0.0

    def should_read(self, now: PolicyState) -> Reads:
        total = evidence(now, self.weights, LEAST_REACH, self.length_ratio)
        return list(map(bool, total < self.setting))
