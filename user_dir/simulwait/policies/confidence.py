"""Read while the best next piece is improbable."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy

if TYPE_CHECKING:
    from torch import Tensor

    from simulwait.core.policy_state import PolicyState

OPTIONS = (Option("confidence", float, "read while the best piece is less probable", "P", 0, 1),)


@dataclass(frozen=True)
class Confidence(Policy):
    threshold: float

    def should_read(self, now: PolicyState) -> Tensor:
        return now.confidence < self.threshold


def make(info: ModelInfo, confidence: float) -> Policy:
    return Confidence(confidence)
