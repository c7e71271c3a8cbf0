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
_LEVELS = 16
_SURPLUS = 3  # pieces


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


def _edges(read_odds: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    odds = at_least_fp32(read_odds)
    left = positions.view(-1, 1, 1) - 1 - torch.arange(odds.size(2), device=odds.device)
    log_write = functional.logsigmoid(-odds).masked_fill(left == 0, 0)
    log_read = functional.logsigmoid(odds).masked_fill(left <= 0, 0)
    return log_write.masked_fill(left < 0, LOG_ZERO), log_read


def policy_chances(read_odds: Tensor, positions: Tensor) -> Tensor:
    """``write_chances`` for a policy's log odds of reading [B, J, S].

    A sentence has so many ``positions`` [B], and at the last of them it must write.
    """
    return write_chances(*_edges(read_odds, positions))


def felt_lag(read_odds: Tensor, positions: Tensor, surplus: float = 0) -> Tensor:
    """[B, J]: the greatest i − j of the writes up to each piece, plus ``surplus`` times their
    greatest j − i, expected over the policy's paths. That is ATD's kind of lag.

    A listener takes in a piece for each piece that is spoken, and so makes up neither for a wait
    nor for speech that has outrun the source. Of that, only ``_SURPLUS`` pieces count: a long
    translation must be free to have more pieces than its source.

    The expectation is a sum, over each level, of the chance that some write has passed it. That is
    exact up to ``_LEVELS`` source pieces; a longer source has coarser levels.
    """
    log_write, log_read = _edges(read_odds, positions)
    (batch, pieces, width), device = log_write.shape, log_write.device
    read = torch.minimum(torch.arange(width, device=device), positions.view(-1, 1, 1) - 2)
    behind = read - torch.arange(pieces, device=device).unsqueeze(1)
    step = (positions - 2).div(_LEVELS).ceil().clamp(min=1).view(-1, 1, 1)
    levels = torch.arange(max(1, min(_LEVELS, width - 2)), device=device).view(-1, 1, 1, 1) * step
    ahead = torch.arange(_SURPLUS if surplus else 0, device=device).view(-1, 1, 1, 1)
    past = torch.cat([behind > levels + (step - 1) // 2, -behind > ahead])
    within = torch.where(past, LOG_ZERO, log_write)
    chances = write_chances(within.flatten(0, 1), log_read.repeat(len(past), 1, 1))
    passed = (1 - chances.sum(dim=2)).view(-1, batch, pieces)
    waited, outrun = passed.split([len(levels), len(ahead)])
    return waited.sum(dim=0) * step.view(-1, 1) + surplus * outrun.sum(dim=0)
