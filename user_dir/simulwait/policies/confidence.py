"""Read while the best next piece is improbable."""

from dataclasses import dataclass

from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads

OPTIONS = (Option("confidence", float, "read while the best piece is less probable", "P", 0, 1),)


@dataclass(frozen=True)
class Confidence(Policy):
    """The policy that reads while the best next piece is less probable than the ``threshold``."""

    threshold: float

    def should_read(self, now: PolicyState) -> Reads:
        return now.confidence < self.threshold


def make(info: ModelInfo, confidence: float) -> Policy:
    """The policy for ``--confidence``."""
    return Confidence(confidence)
