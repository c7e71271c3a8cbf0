"""Exact sums over all read/write paths. These routines know only the scores of the edges.

A path starts at the first source position with nothing written. In cell (j, i) it either writes
target piece j, or reads position i + 1. Shapes: B sentences, J pieces, S source positions.
"""

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.kernels import at_least_fp32

_LOG_ZERO = -1e4  # finite, because −inf would put NaN into the gradient


def write_chances(log_write: Tensor, log_read: Tensor) -> Tensor:
    """The probability that piece j is written at position i. All three are [B, J, S]."""
    passed = functional.pad(log_read[..., :-1].cumsum(dim=2), (1, 0))  # from the first position
    here = functional.pad(
        passed.new_zeros(len(passed), 1), (0, passed.size(2) - 1), value=_LOG_ZERO
    )
    rows = []
    for stop, before in zip((log_write + passed).unbind(dim=1), passed.unbind(dim=1), strict=True):
        here = stop + (here - before).logcumsumexp(dim=1)
        rows.append(here)
    return torch.stack(rows, dim=1).exp()


def policy_chances(read_odds: Tensor, positions: Tensor) -> Tensor:
    """``write_chances`` for a policy's log odds of reading [B, J, S].

    A sentence has so many ``positions`` [B], and at the last of them it must write.
    """
    odds = at_least_fp32(read_odds)
    left = positions.view(-1, 1, 1) - 1 - torch.arange(odds.size(2), device=odds.device)
    log_write = functional.logsigmoid(-odds).masked_fill(left == 0, 0)
    log_read = functional.logsigmoid(odds).masked_fill(left <= 0, 0)
    return write_chances(log_write.masked_fill(left < 0, _LOG_ZERO), log_read)
