"""Runs a multipath translator over a training batch: on one cell for each target piece, or on all.

Sources and targets end in ``</s>``, padded on the right. Shapes are those of ``lattice``.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from simulwait.core.tensors import argmax, at_least_fp32
from simulwait.networks.backbone import Cell, CellModel
from simulwait.networks.losses.lattice import (
    MISTAKE,
    diagonal,
    felt_lag,
    lateness,
    lengths,
    policy_probabilities,
)
from simulwait.networks.multipath import Multipath
from simulwait.networks.read_head import GREATEST_PRICE, LEAST_PRICE, certainty
from simulwait.text.symbols import EOS, PAD

_WHOLE_SOURCE = 0.3  # the share of target pieces that are trained with all of the source
_EARLIEST = 2  # pieces ahead of the diagonal
_SCORES_AT_ONCE = {"cpu": 2**19, "other": 2**26}  # cells × target types


def random_visible(source: Tensor, target: Tensor, uniform: Tensor) -> Tensor:
    """A source prefix for each target piece [B, J], from uniform numbers of that shape."""
    positions = lengths(source).unsqueeze(1)
    least = (diagonal(source, target) + 1 - _EARLIEST).clamp(min=1)
    drawn = least + (positions - least) * uniform / (1 - _WHOLE_SOURCE)
    return torch.minimum(drawn.long().clamp(min=1), positions)


def path_logits(model: CellModel, source: Tensor, previous: Tensor, visible: Tensor) -> Tensor:
    """Teacher forcing: the tokens fed [B, J] and the positions visible to each -> [B, J, V]."""
    memory, _ = model.encode(source, None)
    return model.output(model.join(model.prefixes(previous), memory, visible)[0])


class ScoredCells(NamedTuple):
    """What the translator gives in every cell of a batch."""

    cells: Cell  # [B, J, S]
    certainty: Tensor  # [B, J, S, 3]
    nll: Tensor  # [B, J, S], −log p of the reference's piece
    wrong: Tensor  # [B, J, S], 1 where the best piece is another one


@torch.no_grad()
def score_lattice(
    model: Multipath, source: Tensor, previous: Tensor, target: Tensor
) -> ScoredCells:
    """Only a few cells' scores over the vocabulary exist at a time."""
    memory, prefixes = model.encode(source, None)[0], model.prefixes(previous)
    shape = (*target.shape, source.size(1))
    read = torch.arange(1, shape[2] + 1, device=source.device).expand(shape)
    written = torch.arange(shape[1], device=source.device).unsqueeze(1).expand(shape)
    features = prefixes.new_empty(*shape, 2 * model.size.width)
    measures = torch.empty(*shape, 5, device=source.device)
    rows = max(1, _SCORES_AT_ONCE["cpu" if source.is_cpu else "other"] // model.size.target_types)
    for i in range(shape[2]):
        hidden, last = model.join(prefixes, memory[:, : i + 1], read[..., i])
        features[:, :, i] = torch.cat([hidden, last], dim=2)
        found = []
        for x, due in zip(*(t.flatten(0, 1).split(rows) for t in (hidden, target)), strict=True):
            log_probs = at_least_fp32(model.output(x)).log_softmax(dim=1)
            costs = -log_probs.gather(1, due[:, None]), (argmax(log_probs) != due)[:, None]
            found.append(torch.cat([certainty(log_probs), *costs], dim=1))
        measures[:, :, i] = torch.cat(found).view(*target.shape, 5)
    return ScoredCells(
        Cell(read, written, features), measures[..., :3], *measures[..., 3:].unbind(3)
    )


def prices_from(uniform: Tensor) -> Tensor:
    """Log-uniform over all that the head is to learn."""
    return LEAST_PRICE * (GREATEST_PRICE / LEAST_PRICE) ** uniform


class PolicyCost(NamedTuple):
    """Expectations over all paths, as means over the prices and sums over the target pieces."""

    loss: Tensor  # the cost of the writes + price · lateness
    nll: Tensor
    wrong: Tensor
    lateness: Tensor


def policy_cost(
    model: Multipath,
    lattice: ScoredCells,
    source: Tensor,
    target: Tensor,
    prices: Tensor,
    felt: float,
    surplus: float = 0,
    by_nll: bool = False,
) -> PolicyCost:
    """The head's expected cost at each of P ``prices`` [P, B]. A write pays for being wrong, or
    else ``by_nll``. The share ``felt`` of its lateness is of ATD's kind, and the rest of
    LAAL's. ``</s>`` is left out: it can be written in one place only."""
    positions = lengths(source).repeat(len(prices))
    odds = model.head(lattice.cells, lattice.certainty, prices[..., None, None])  # [P, B, J, S]
    probabilities = policy_probabilities(odds.flatten(0, 1), positions).view(odds.shape)
    late = (1 - felt) * (probabilities * lateness(source, target)).sum(dim=3)
    if felt:
        late = late + felt * felt_lag(odds.flatten(0, 1), positions, surplus).view(late.shape)
    weights = ((target != PAD) & (target != EOS)) / len(prices)
    probabilities, late = weights.unsqueeze(2) * probabilities, weights * late
    nll, wrong = (probabilities * lattice.nll).sum(), (probabilities * lattice.wrong).sum()
    writes = nll if by_nll else MISTAKE * wrong
    return PolicyCost(writes + (prices.unsqueeze(2) * late).sum(), nll, wrong, late.sum())
