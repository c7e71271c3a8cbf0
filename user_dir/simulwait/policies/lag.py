"""A model's own wait, CTC-wait's gate or a multipath model's head, set to the lag asked for."""

import math
from dataclasses import dataclass, replace

import numpy

from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads
from simulwait.policies.steered import Steered
from simulwait.policies.waitk import FULL_SENTENCE

OPTIONS = (
    Option(
        "lag",
        float,
        "how far to stay behind; inf is the full sentence (default: 3; for a pretrained model, 4)",
        "WORDS",
        least=1,
    ),
)

# A lag above this share of the calibration sentences' length came from waiting for most of them to
# end. It says nothing about a longer sentence.
_TELLING_SHARE = 0.7


@dataclass(frozen=True)
class OwnWait(Policy):
    """Reads where the model's own odds say so. The setting is a bias on them, or a log price."""

    setting: float = 0.0

    def should_read(self, now: PolicyState) -> Reads:
        return now.wait_odds(self.setting) > 0


class FixedWait(OwnWait):
    """For a model whose state depends on its own decisions, as those of fairseq's baselines do.
    No other policy can drive it, and it cannot draft."""

    def wanted_of_burst(self, arrived: int) -> int:
        return 1


class StepWait(OwnWait):
    """CTC-wait reads one position at every step, whether it writes or not."""

    def wanted(self, read: int, written: int) -> int:
        return read + 1

    def wanted_of_burst(self, arrived: int) -> int:
        return 1


class FixedStepWait(FixedWait, StepWait):
    """CTC-wait as the paper has it, where each delay is fed back to the decoder."""


@dataclass(frozen=True)
class AtMost(Policy):
    """Stays at most ``lag`` words behind an even pace. Without a ``wait``, it stays just so far."""

    lag: float
    length_ratio: float
    wait: OwnWait | None = None

    def wanted(self, read: int, written: int) -> int:
        return self.wait.wanted(read, written) if self.wait else 1

    def wanted_of_burst(self, arrived: int) -> int:
        return self.wait.wanted_of_burst(arrived) if self.wait else arrived

    def should_read(self, now: PolicyState) -> Reads:
        due = now.written / self.length_ratio * now.words / now.read  # in source words
        is_ahead = now.words < self.lag + due - 0.5
        return is_ahead & (now.wait_odds(self.wait.setting) > 0) if self.wait else is_ahead


def make(info: ModelInfo, lag: float) -> Policy:
    if lag == math.inf:
        return FULL_SENTENCE
    if not info.lags:
        return replace(info.lag_rule or Steered(), lag=lag)
    known, settings = zip(*info.lags, strict=True)
    if lag > known[-1]:
        return AtMost(lag, info.length_ratio)
    wait = replace(info.own_wait, setting=float(numpy.interp(lag, known, settings)))
    if lag > _TELLING_SHARE * info.mean_source_length:
        return AtMost(info.mean_source_length, info.length_ratio, wait)
    return wait
