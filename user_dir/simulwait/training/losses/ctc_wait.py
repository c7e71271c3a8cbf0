"""CTC-wait's loss (eq. 11-15), with eq. 12 summed exactly over every path.

In cell (j, i), j target pieces have been written and position i is the last read, both from 0.
A step outputs ``<wait>`` or piece j, and reads on. Position I is the source's ``</s>``: there, and
only there, the path must write all that is left, with the target's ``</s>``.

Sources and targets end in ``</s>``, padded on the right. Shapes: B sentences, S source positions,
J target positions, N cells, V target types. Sums are in fp32 whatever the model's type.
"""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from simulwait.core.tensors import at_least_fp32
from simulwait.models.native.backbone import CellModel
from simulwait.models.native.gated_lstm import Gate, certainty
from simulwait.text.symbols import PAD
from simulwait.training.losses.lattice import LOG_ZERO, lateness, lengths

_SCORES_AT_ONCE = 2**25  # cells × target types
_SUREST = 5.0  # log odds
SATURATION_WEIGHT = 0.01


class GatedModel(CellModel, Protocol):
    @property
    def gate(self) -> Gate: ...


class Batch(NamedTuple):
    source: Tensor  # [B, S]
    previous: Tensor  # [B, J], the tokens fed
    target: Tensor  # [B, J]


class Sample(NamedTuple):
    """The part of the loss that an update computes."""

    chance: Tensor  # [B, J], uniform numbers that pick one cell for each target piece
    rows: Tensor  # the sentences whose paths are summed


class Terms(NamedTuple):
    """Sums over sentences. Eq. 15 is the sum of the first three."""

    cross_entropy: Tensor  # each piece's mean over the cells in which it can be written
    ctc: Tensor  # −log of eq. 12
    delay_penalty: Tensor  # what that gains when each write is weighted by exp(−α · lateness)
    # How far the gate is past ``_SUREST``, squared. There the sum would give it no gradient, so a
    # gate that was sure too early could not learn that a wait has come to help, or has ceased to.
    saturation: Tensor
    summed_pieces: Tensor  # the target pieces of the sentences in the last three


def log_path_sum(log_write: Tensor, log_wait: Tensor, last: Tensor, pieces: Tensor) -> Tensor:
    """The log of the sum over all paths [B], from their edges' scores [B, J, S].

    ``last`` [B] is I, and ``pieces`` [B] counts the target without its ``</s>``.
    """
    j = torch.arange(log_write.size(1), device=last.device)
    i = torch.arange(log_write.size(2), device=last.device)
    ended = i >= last.view(-1, 1, 1)
    early_end = (j >= pieces.unsqueeze(1)).unsqueeze(2)
    writes = log_write.masked_fill(ended | early_end, LOG_ZERO).unbind(dim=2)
    waits = log_wait.masked_fill(ended, 0).unbind(dim=2)
    here = torch.where(j == 0, 0, LOG_ZERO).to(log_write.dtype).expand(len(last), -1)
    for write, wait in zip(writes[:-1], waits, strict=False):
        here = torch.logaddexp(here + wait, functional.pad(here + write, (1, -1), value=LOG_ZERO))
    beyond = j > pieces.unsqueeze(1)
    final = log_write.gather(2, last.view(-1, 1, 1).expand(-1, len(j), 1)).squeeze(2)
    rest = final.masked_fill(beyond, 0).flip(1).cumsum(dim=1).flip(1)
    return (here + rest).masked_fill(beyond, LOG_ZERO).logsumexp(dim=1)


def ctc_wait_terms(
    model: GatedModel,
    batch: Batch,
    alpha: float,
    smoothing: float = 0.0,
    sample: Sample | None = None,
) -> tuple[Tensor | None, Terms]:
    """The logits [B, J, V] in the cells of the ``sample``, which ``--consistency`` compares, and
    the terms. Without a ``sample``, every cell of every sentence is scored."""
    source, previous, target = batch
    memory, prefixes = model.encode(source, None)[0], model.prefixes(previous)
    last, real = lengths(source).unsqueeze(1) - 1, target != PAD
    j = torch.arange(target.size(1), device=source.device)
    is_end = j == lengths(target).unsqueeze(1) - 1
    reached = torch.minimum(j, last)  # [B, J], where a path that never waits stands
    earliest = torch.where(is_end, last, reached)  # where the piece can first be written

    def surprise(picked: Tensor, mean: Tensor) -> Tensor:
        return -torch.lerp(picked, mean, smoothing)

    rows = slice(None) if sample is None else sample.rows
    i = torch.arange(source.size(1), device=source.device)
    live = (i >= reached[rows, :, None]) & (i <= last[rows, :, None]) & real[rows, :, None]
    picked, mean, odds = _lattice(model, prefixes[rows], memory[rows], target[rows], live)
    logits = None
    if sample is None:
        shares = (live & (i >= earliest.unsqueeze(2))) / (last + 1 - earliest).unsqueeze(2).to(odds)
        cross_entropy = (surprise(picked, mean) * shares).sum()
    else:
        drawn = torch.minimum(earliest + (sample.chance * (last + 1 - earliest)).long(), last)
        logits = model.output(model.join(prefixes, memory, drawn + 1)[0])
        drawn_scores = _LogProbs.apply(logits.flatten(0, 1), target.flatten())
        cross_entropy = (surprise(*drawn_scores[:2]) * real.flatten()).sum()

    log_write = picked + functional.logsigmoid(-odds) * (i < last[rows, :, None])
    late = lateness(source[rows], target[rows], log_write.dtype) * ~is_end[rows, :, None]
    pieces = lengths(target[rows])
    plain, charged = log_path_sum(
        torch.cat([log_write, log_write - alpha * late]),
        functional.logsigmoid(odds).repeat(2, 1, 1),
        last[rows, 0].repeat(2),
        pieces.repeat(2) - 1,
    ).chunk(2)
    saturation = (odds.abs() - _SUREST).relu().square().sum()
    penalty = (plain - charged).sum()
    return logits, Terms(cross_entropy, -plain.sum(), penalty, saturation, pieces.sum())


def _lattice(
    model: GatedModel, prefixes: Tensor, memory: Tensor, due: Tensor, live: Tensor
) -> tuple[Tensor, ...]:
    """[B, J, S] each: the log-probability of the piece that is ``due``, the vocabulary's mean
    log-probability, and the log odds of ``<wait>``. They are 0 in cells that are not ``live``.

    A large lattice is scored a few target pieces at a time, and again in the backward pass.
    """
    batch, positions, _ = memory.shape

    def score(prefixes: Tensor, due: Tensor, live: Tensor) -> Tensor:
        visible = torch.arange(1, positions + 1, device=due.device).repeat(batch, due.size(1))
        joined = model.join(prefixes.repeat_interleave(positions, dim=1), memory, visible)
        cells = live.flatten().nonzero().squeeze(1)
        hidden, last = (part.flatten(0, 1).index_select(0, cells) for part in joined)
        picked, mean, sure = _LogProbs.apply(
            model.output(hidden), due.flatten()[cells // positions]
        )
        odds = model.gate(torch.cat([hidden, last], dim=1), sure)
        found = torch.stack([picked, mean, odds], dim=1)
        return found.new_zeros(live.numel(), 3).index_copy(0, cells, found).view(*live.shape, 3)

    step = max(1, _SCORES_AT_ONCE // (batch * positions * model.output.out_features))
    if step >= due.size(1):
        return score(prefixes, due, live).unbind(dim=3)
    parts = zip(*(whole.split(step, dim=1) for whole in (prefixes, due, live)), strict=True)
    scored = [checkpoint(score, *part, use_reentrant=False) for part in parts]
    return torch.cat(scored, dim=1).unbind(dim=3)


class _LogProbs(torch.autograd.Function):
    """Of ``log_softmax(logits)``: the entry that is ``due``, the mean, and without a gradient the
    ``certainty``. Written out so that one [N, V] tensor is kept, where autograd would build five.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, due: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        ctx.dtype, logits = logits.dtype, at_least_fp32(logits)
        with torch.autocast(logits.device.type, enabled=False):
            probs = logits.softmax(dim=1)
            normaliser, sure = certainty(logits, probs)
        ctx.save_for_backward(probs, due)
        ctx.mark_non_differentiable(sure)
        picked = logits.gather(1, due.unsqueeze(1)).squeeze(1)
        return picked - normaliser, logits.mean(dim=1) - normaliser, sure

    @staticmethod
    def backward(ctx: Any, of_picked: Tensor, of_mean: Tensor, _: Tensor) -> tuple[Tensor, None]:
        probs, due = ctx.saved_tensors
        grad = (probs * -(of_picked + of_mean)[:, None]).add_(of_mean[:, None] / probs.size(1))
        return grad.scatter_add_(1, due[:, None], of_picked[:, None]).to(ctx.dtype), None
