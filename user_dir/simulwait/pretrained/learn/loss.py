"""The loss that teaches a pretrained translator the paper's ``<wait>``.

After an unfinished source, ``</s>`` is the gate: its odds against all other pieces are those of
waiting. The other pieces learn the teacher's distribution, which saw the whole source. The gate
learns how much the teacher would regret the best of them.

Shapes: M target pieces in their order, V types, K of the teacher's best pieces.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.core.tensors import argmax


class Taught(NamedTuple):
    """The teacher's K best pieces and their probabilities, at each of M target positions."""

    best: Tensor  # [M, K], the teacher's own choice first
    probabilities: Tensor  # [M, K]
    has_ended: Tensor  # [M], whether the source has ended
    follows: Tensor  # [M], whether the piece comes right after the row above


def safety(choice: Tensor, taught: Taught, joins: Tensor) -> Tensor:
    """[M]: the teacher's probability of each ``choice``, as a share of that of its best piece.

    ``joins`` [V] marks the pieces that lengthen a word. A word that would be cut short is given
    out by then, so the piece before has the blame.
    """
    chosen = (taught.probabilities * (taught.best == choice.unsqueeze(1))).sum(dim=1)
    safe = (chosen / taught.probabilities[:, 0]).clamp(max=1)
    cuts_short = taught.follows & joins[taught.best[:, 0]] & ~joins[choice]
    return safe * torch.where(cuts_short, safe, 1).roll(-1)


def waiting_loss(
    logits: Tensor, taught: Taught, ends: Tensor, joins: Tensor
) -> tuple[Tensor, Tensor]:
    """The means over M of the divergence from the teacher, and of the gate's cross-entropy."""
    log_probs = logits.index_fill(1, ends, -1e4).log_softmax(dim=1)
    choice, is_end = argmax(log_probs), torch.isin(taught.best, ends)
    columns = torch.cat([choice.unsqueeze(1), taught.best], dim=1)
    raw = logits.gather(1, torch.cat([ends.expand(len(logits), -1), columns[:, :1]], dim=1))
    top, student = log_probs.gather(1, columns).tensor_split([1], dim=1)
    odds = raw[:, :-1].logsumexp(dim=1, keepdim=True) - (raw[:, -1:] - top)
    # Once the source has ended, the gate is the end again.
    ended = taught.has_ended.unsqueeze(1)
    as_ended = torch.where(
        is_end, functional.logsigmoid(odds), student + functional.logsigmoid(-odds)
    )
    student = torch.where(ended, as_ended, student)
    teacher = taught.probabilities.masked_fill(is_end & ~ended, 0)
    # All other pieces count as one.
    rest = (1 - taught.probabilities.sum(dim=1, keepdim=True)).clamp(min=0)
    student_rest = (1 - student.exp().sum(dim=1, keepdim=True)).clamp(min=1e-6).log()
    teacher, student = (
        torch.cat([teacher, rest], dim=1),
        torch.cat([student, student_rest], dim=1),
    )
    mass = teacher.sum(dim=1, keepdim=True).clamp(min=1e-20)
    divergence = (torch.xlogy(teacher, teacher / mass) - teacher * student).sum(dim=1)
    regret = 1 - safety(choice, taught, joins)
    gate = functional.binary_cross_entropy_with_logits(
        odds[:, 0], regret.to(logits.dtype), reduction="none"
    )
    return divergence.mean(), (gate * ~taught.has_ended).mean()
