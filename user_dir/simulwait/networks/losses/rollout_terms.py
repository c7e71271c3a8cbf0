"""The paper's three loss terms (eq. 11-14) on one roll-out, in fp32 whatever the model's type."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.networks.losses.rollout import Rollout
from simulwait.text.symbols import PAD, WAIT

# A masked logit. It is finite because −inf would put NaN into the gradient of ``ctc_loss``.
_MASKED = -1e4
# The log-probability at which the delay penalty stops growing; fp32 cannot tell more from 1.
_NEARLY_CERTAIN = -1e-6


class RolloutTerms(NamedTuple):
    """Sums over the batch."""

    cross_entropy: Tensor
    ctc: Tensor
    delay_penalty: Tensor
    waits: Tensor
    repeats: Tensor
    no_path: Tensor  # sentences that no CTC path spells, and that the other terms alone train


def rollout_terms(rollout: Rollout, target: Tensor, pieces: Tensor) -> RolloutTerms:
    """``target`` is [B, J + 1], and ``pieces`` [B] is each source's I."""
    _, step, sentence, output, delayed, steps = rollout
    # Only these columns of the vocabulary matter: the step's output, <wait>, and the reference.
    columns = torch.cat(
        [output[:, None], torch.full_like(output[:, None], WAIT), target[sentence]], 1
    )
    log_probs = _PickedLogSoftmax.apply(rollout.logits, columns, step >= pieces[sentence])
    own = log_probs[:, 0]
    penalty = -torch.log(-torch.expm1(own.clamp(max=_NEARLY_CERTAIN)))  # −log(1 − w_t)

    grid = log_probs.new_zeros(int(step.max()) + 1, len(target), columns.size(1) - 1)
    ctc, has_path = ctc_loss(grid.index_put((step, sentence), log_probs[:, 1:]), target, steps)
    waits = (delayed & (output == WAIT)).sum()
    return RolloutTerms(
        cross_entropy=-(own * (~delayed & (step < steps[sentence]))).sum(),
        ctc=ctc.sum(),
        delay_penalty=(penalty * delayed).sum(),
        waits=waits,
        repeats=delayed.sum() - waits,
        no_path=(~has_path).sum(),
    )


def ctc_loss(log_probs: Tensor, target: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    """−log of eq. 12 for each sentence, 0 where no path exists; and whether one does.

    ``log_probs`` [T, B, 1 + U] holds the blank's, then that of each position of ``target``.
    torch's gradient is right only for rows that come straight from ``log_softmax``. So each row
    is normalised again, and its total is put back: every path takes one entry of every row.
    """
    real = target != PAD
    # Equal tokens must share a column, since CTC needs a blank between equal neighbours.
    labels = 1 + (target.unsqueeze(2) == target.unsqueeze(1)).byte().argmax(dim=2)
    length = real.sum(dim=1)
    loss = functional.ctc_loss(
        log_probs.log_softmax(dim=2), labels, steps, length, reduction="none", zero_infinity=True
    )
    live = torch.arange(len(log_probs), device=steps.device).unsqueeze(1) < steps
    loss = loss - (log_probs.logsumexp(dim=2) * live).sum(dim=0)
    doubled = ((target[:, 1:] == target[:, :-1]) & real[:, 1:]).sum(dim=1)
    has_path = (steps >= length + doubled) & (loss < -_MASKED / 2)
    return loss * has_path, has_path


class _PickedLogSoftmax(torch.autograd.Function):
    """``log_softmax(logits).gather(1, columns)`` with ``<wait>`` masked in the rows ``ended``.

    Written out so that one [N, V] tensor is kept, where autograd would build five.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, columns: Tensor, ended: Tensor) -> Tensor:
        work = logits.to(torch.promote_types(logits.dtype, torch.float32), copy=True)
        work[:, WAIT].masked_fill_(ended, _MASKED)
        picked = work.gather(1, columns) - work.amax(dim=1, keepdim=True)
        probs = torch.softmax(work, dim=1, out=work)
        ctx.save_for_backward(probs, columns, ended)
        ctx.dtype = logits.dtype
        # The largest probability is 1 / Σ exp(logit − largest logit).
        return picked + probs.amax(dim=1, keepdim=True).log()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        probs, columns, ended = ctx.saved_tensors
        grad_logits = (probs * -grad.sum(dim=1, keepdim=True)).scatter_add_(1, columns, grad)
        grad_logits[:, WAIT].masked_fill_(ended, 0)
        return grad_logits.to(ctx.dtype), None, None
