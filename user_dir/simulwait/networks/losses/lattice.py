"""Exact sums over all read/write paths. These routines know only the scores of the edges.

A path starts at the first source position with nothing written. In cell (j, i) it either writes
target piece j, or reads position i + 1. Shapes: B sentences, J pieces, S source positions.
"""

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.core.tensors import at_least_fp32
from simulwait.text.symbols import EOS, PAD

LOG_ZERO = -1e4  # finite, because −inf would put NaN into the gradient
MISTAKE = 4  # nats for a wrong piece, so that one range of prices suits this cost and −log p
_LEVELS = 16
_SURPLUS = 3  # pieces


def lengths(tokens: Tensor) -> Tensor:
    """The number of tokens in each row, without its padding."""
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


def log_write_probabilities(log_write: Tensor, log_read: Tensor) -> Tensor:
    """The log of the sum over all paths that write piece j at position i. All are [B, J, S]."""
    passed = functional.pad(log_read[..., :-1].cumsum(dim=2), (1, 0))  # from the first position
    here = functional.pad(passed.new_zeros(len(passed), 1), (0, passed.size(2) - 1), value=LOG_ZERO)
    rows = []
    for stop, before in zip((log_write + passed).unbind(dim=1), passed.unbind(dim=1), strict=True):
        here = stop + (here - before).logcumsumexp(dim=1)
        rows.append(here)
    return torch.stack(rows, dim=1)


def write_probabilities(log_write: Tensor, log_read: Tensor) -> Tensor:
    """The probability that piece j is written at position i. All three are [B, J, S]."""
    return log_write_probabilities(log_write, log_read).exp()


def log_path_sum(
    log_write: Tensor, log_wait: Tensor, last: Tensor, pieces: Tensor, pace: str = "paper"
) -> Tensor:
    """Eq. 12: the log of the sum over all of CTC-wait's paths [B], from their edges [B, J, S].

    ``last`` [B] is the position of the source's ``</s>``, and ``pieces`` [B] counts the target
    without its own. A path ends by writing that ``</s>`` at ``last``. At the ``paper`` pace a write
    also reads a position; at the ``free`` pace it does not.
    """
    j = torch.arange(log_write.size(1), device=last.device)
    i = torch.arange(log_write.size(2), device=last.device)
    ended = i >= last.view(-1, 1, 1)
    log_wait = log_wait.masked_fill(ended, 0)
    if pace == "free":
        sums = log_write_probabilities(log_write, log_wait).flatten(1)
        return sums.gather(1, (pieces * len(i) + last).unsqueeze(1)).squeeze(1)
    early_end = (j >= pieces.unsqueeze(1)).unsqueeze(2)
    writes = log_write.masked_fill(ended | early_end, LOG_ZERO).unbind(dim=2)
    here = torch.where(j == 0, 0, LOG_ZERO).to(log_write.dtype).expand(len(last), -1)
    for write, wait in zip(writes[:-1], log_wait.unbind(dim=2), strict=False):
        here = torch.logaddexp(here + wait, functional.pad(here + write, (1, -1), value=LOG_ZERO))
    beyond = j > pieces.unsqueeze(1)
    final = log_write.gather(2, last.view(-1, 1, 1).expand(-1, len(j), 1)).squeeze(2)
    rest = final.masked_fill(beyond, 0).flip(1).cumsum(dim=1).flip(1)
    return (here + rest).masked_fill(beyond, LOG_ZERO).logsumexp(dim=1)


def greedy_path(wait_odds: Tensor, source: Tensor, target: Tensor, rate: int) -> Tensor:
    """[B, J]: the number of positions read at each piece, by a model that waits wherever its
    ``wait_odds`` [B, J, S] are above 0. Each write reads ``rate`` positions."""
    i, last = torch.arange(source.size(1), device=source.device), lengths(source).unsqueeze(1) - 1
    waits = (wait_odds > 0) | (target == EOS).unsqueeze(2)
    stops = torch.where(waits, last.unsqueeze(2), i).flip(2).cummin(dim=2).values.flip(2)
    here, path = torch.zeros_like(last), []
    for next_write in torch.minimum(stops, last.unsqueeze(2)).unbind(dim=1):
        path.append(next_write.gather(1, here))
        here = torch.minimum(path[-1] + rate, last)
    return torch.cat(path, dim=1) + 1


def _edges(read_odds: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    odds = at_least_fp32(read_odds)
    left = positions.view(-1, 1, 1) - 1 - torch.arange(odds.size(2), device=odds.device)
    log_write = functional.logsigmoid(-odds).masked_fill(left == 0, 0)
    log_read = functional.logsigmoid(odds).masked_fill(left <= 0, 0)
    return log_write.masked_fill(left < 0, LOG_ZERO), log_read


def policy_probabilities(read_odds: Tensor, positions: Tensor) -> Tensor:
    """``write_probabilities`` for a policy's log odds of reading [B, J, S].

    A sentence has so many ``positions`` [B], and at the last of them it must write.
    """
    return write_probabilities(*_edges(read_odds, positions))


def felt_lag(read_odds: Tensor, positions: Tensor, surplus: float = 0) -> Tensor:
    """[B, J]: the greatest i − j of the writes up to each piece, plus ``surplus`` times their
    greatest j − i, expected over the policy's paths. That is ATD's kind of lag.

    A listener takes in a piece for each piece that is spoken, and so makes up neither for a wait
    nor for speech that has outrun the source. Of that, only ``_SURPLUS`` pieces count: a long
    translation must be free to have more pieces than its source.

    The expectation is a sum, over each level, of the probability that some write has passed it.
    That is exact up to ``_LEVELS`` source pieces; a longer source has coarser levels.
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
    within_level = write_probabilities(within.flatten(0, 1), log_read.repeat(len(past), 1, 1))
    passed = (1 - within_level.sum(dim=2)).view(-1, batch, pieces)
    waited, outrun = passed.split([len(levels), len(ahead)])
    return waited.sum(dim=0) * step.view(-1, 1) + surplus * outrun.sum(dim=0)
