"""``--lag``: a model's table turns the lag that is asked for into a setting of its policy."""

import math
from dataclasses import dataclass, replace

import numpy

from simulwait.core.model import LagTable, ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads
from simulwait.policies.own_wait import OwnWait
from simulwait.policies.steered import steered_table
from simulwait.policies.waitk import FULL_SENTENCE

OPTIONS = (
    Option(
        "lag",
        float,
        "how far to stay behind; inf is the full sentence (default: 3; for a pretrained model, 4, "
        "and 3.5 on sound)",
        "WORDS",
        least=1,
    ),
)

# A lag above this share of the calibration sentences' length came from waiting for most of them to
# end. It says nothing about a longer sentence.
_TELLING_SHARE = 0.7


@dataclass(frozen=True)
class AtMost(Policy):
    """The policy past a table's end. The translation stays at most ``lag`` words behind an even
    pace. Without a ``wait`` policy, it stays exactly that far behind."""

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


def setting_for(table: LagTable, lag: float) -> float:
    """The setting that gives a lag, by interpolation. Past the table, it is the nearer end's."""
    lags, settings = zip(*table.rows, strict=True)
    return float(numpy.interp(lag, lags, settings))


def make(info: ModelInfo, lag: float) -> Policy:
    """The policy of the model's ``LagTable``, at the setting that gives the lag."""
    if lag == math.inf:
        return FULL_SENTENCE
    table = info.lag_table or steered_table(attends=False)
    if lag > table.rows[-1][0]:
        return AtMost(lag, info.length_ratio)
    wait = replace(table.policy, setting=setting_for(table, lag))
    if lag > _TELLING_SHARE * table.mean_source_length:
        return AtMost(table.mean_source_length, info.length_ratio, wait)
    return wait
