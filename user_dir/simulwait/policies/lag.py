"""A model's own wait, CTC-wait's gate or a multipath model's head, set to the lag asked for."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy

from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy
from simulwait.policies.steered import Steered
from simulwait.policies.waitk import FULL_SENTENCE

if TYPE_CHECKING:
    from torch import Tensor

    from simulwait.core.policy_state import PolicyState

OPTIONS = (
    Option(
        "lag",
        float,
        "how far to stay behind; inf is the full sentence (default: 3; for a pretrained model, 4)",
        "WORDS",
        least=1,
    ),
)

# A lag above this share of the calibration sentences' length was had by waiting for most of them
# to end, which says nothing of a longer sentence.
_TELLING_SHARE = 0.7


@dataclass(frozen=True)
class OwnWait(Policy):
    setting: float
    reads_each_step: bool = False

    def wanted(self, read: int, written: int) -> int:
        return read + self.reads_each_step

    def should_read(self, now: PolicyState) -> Tensor:
        return now.wait_odds(self.setting) > 0


@dataclass(frozen=True)
class AtMost(Policy):
    """Stays at most ``lag`` words behind an even pace. Without a ``wait``, it stays just so far."""

    lag: float
    length_ratio: float
    wait: OwnWait | None = None

    def wanted(self, read: int, written: int) -> int:
        return self.wait.wanted(read, written) if self.wait else 1

    def should_read(self, now: PolicyState) -> Tensor:
        due = now.written / self.length_ratio * now.words / now.read  # in source words
        ahead = now.words < self.lag + due - 0.5
        return ahead & self.wait.should_read(now) if self.wait else ahead


def make(info: ModelInfo, lag: float) -> Policy:
    if lag == math.inf:
        return FULL_SENTENCE
    if not info.lags:
        return Steered(lag, info.attention_lag)
    known, settings = zip(*info.lags, strict=True)
    if lag > known[-1]:
        return AtMost(lag, info.length_ratio)
    wait = OwnWait(float(numpy.interp(lag, known, settings)), info.reads_each_step)
    if lag > _TELLING_SHARE * info.mean_source_length:
        return AtMost(info.mean_source_length, info.length_ratio, wait)
    return wait
