"""Exact sums over all read/write paths. These routines know only the scores of the edges.

A path starts at the first source position with nothing written. In cell (j, i) it either writes
target piece j, or reads position i + 1. Shapes: B sentences, J pieces, S source positions.
"""

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.core.tensors import at_least_fp32
from simulwait.text.symbols import PAD

LOG_ZERO = -1e4  # finite, because −inf would put NaN into the gradient


def lengths(tokens: Tensor) -> Tensor:
    return (tokens != PAD).sum(dim=1)


def diagonal(source: Tensor, target: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """[B, J]: j·I/J from j = 0, the source that an even pace has dealt with before each piece."""
    pace = (lengths(source) - 1).to(dtype) / (lengths(target) - 1).clamp(min=1)
    return torch.arange(target.size(1), device=target.device) * pace.unsqueeze(1)


def lateness(source: Tensor, target: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """[B, J, S]: how many source pieces a write in each cell is behind the ``diagonal``. Reading
    the source's ``</s>`` takes no time."""
    i = torch.arange(source.size(1), device=source.device)
    piece = torch.minimum(i, lengths(source).view(-1, 1, 1) - 2)
    return (piece - diagonal(source, target, dtype).unsqueeze(2)).clamp(min=0)


def write_chances(log_write: Tensor, log_read: Tensor) -> Tensor:
    """The probability that piece j is written at position i. All three are [B, J, S]."""
    passed = functional.pad(log_read[..., :-1].cumsum(dim=2), (1, 0))  # from the first position
    here = functional.pad(passed.new_zeros(len(passed), 1), (0, passed.size(2) - 1), value=LOG_ZERO)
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
    return write_chances(log_write.masked_fill(left < 0, LOG_ZERO), log_read)
