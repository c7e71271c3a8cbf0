"""CTC-wait's loss (eq. 11-15), with eq. 12 summed exactly over every path.

``exact_terms`` is the plain definition. ``sampled_terms`` is what training runs: it estimates the
same terms from a part of the cells, and is tested against the plain one.

In cell (j, i), j target pieces have been written and position i is the last read, both from 0.
There the model outputs ``<wait>`` and reads on, or writes piece j. At the paper's pace a write
reads on too; at the free pace it does not. Position I is the source's ``</s>``: there, and only
there, the path must write all that is left, with the target's ``</s>``.

Sources and targets end in ``</s>``, padded on the right. Shapes: B sentences, S source positions,
J target positions, N cells, V target types. Sums are in fp32 whatever the model's type.
"""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from simulwait.core.tensors import argmax, at_least_fp32
from simulwait.networks.kernels.training import TrainingKernels
from simulwait.networks.losses.lattice import (
    MISTAKE,
    diagonal,
    lengths,
    log_path_sum,
    policy_probabilities,
)
from simulwait.networks.lstm import GatedNetwork, certainty
from simulwait.text.symbols import EOS, PAD

_SCORES_AT_ONCE = 2**25  # cells × target types
_SUREST = 5.0  # log odds
SATURATION_WEIGHT = 0.01
# The share of the cross-entropy that is set aside for the whole source. At the paper's pace, the
# later pieces have no other cells. At the free pace, the translator would be weaker without it.
_WHOLE_SOURCE = {"paper": 0.0, "free": 0.5}


class Batch(NamedTuple):
    """Sentence pairs as token ids."""

    source: Tensor  # [B, S]
    previous: Tensor  # [B, J], the tokens fed
    target: Tensor  # [B, J]


class LossTerms(NamedTuple):
    """The terms of eq. 15, as sums over sentences."""

    cross_entropy: (
        Tensor  # Eq. 11: each piece's weighted mean over the cells in which it is trained.
    )
    ctc: Tensor  # Eq. 12, as its −log.
    delay_penalty: Tensor  # Eq. 13: how much the CTC term rises when each write pays its cost.


def exact_terms(
    model: GatedNetwork, batch: Batch, costs: Tensor, pace: str = "paper", smoothing: float = 0.0
) -> LossTerms:
    """The loss from every cell. ``costs`` [B, J, S] is what a write pays: α times its lateness."""
    logits, wait_odds = model(batch.source, batch.previous)  # [B, J, S, V] and [B, J, S]
    log_probs = logits.log_softmax(dim=3)
    reference = batch.target[:, :, None, None].expand(*wait_odds.shape, 1)
    log_piece = log_probs.gather(3, reference).squeeze(3)  # [B, J, S]

    nll = -torch.lerp(log_piece, log_probs.mean(dim=3), smoothing)
    cross_entropy = (nll * _cell_weights(batch, pace, nll.dtype)).sum()
    return LossTerms(cross_entropy, *_path_terms(log_piece, wait_odds, costs, batch, pace))


def edges(log_piece: Tensor, wait_odds: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probabilities of writing the reference's piece and of waiting, each [B, J, S]."""
    positions = torch.arange(source.size(1), device=source.device)
    may_wait = positions < lengths(source).view(-1, 1, 1) - 1
    log_write = log_piece + functional.logsigmoid(-wait_odds) * may_wait
    return log_write, functional.logsigmoid(wait_odds)


def _path_terms(
    log_piece: Tensor, wait_odds: Tensor, costs: Tensor, batch: Batch, pace: str
) -> tuple[Tensor, Tensor]:
    """The CTC term and the delay penalty. One pass sums the paths without and with their costs."""
    log_write, log_wait = edges(log_piece, wait_odds, batch.source)
    log_write = torch.cat([log_write, log_write - costs * (batch.target != EOS).unsqueeze(2)])
    last, pieces = (lengths(side).repeat(2) - 1 for side in (batch.source, batch.target))
    plain, charged = log_path_sum(log_write, log_wait.repeat(2, 1, 1), last, pieces, pace).chunk(2)
    return -plain.sum(), (plain - charged).sum()


def _expected_terms(
    wrong: Tensor, wait_odds: Tensor, costs: Tensor, batch: Batch
) -> tuple[Tensor, Tensor]:
    """What the gate expects to pay for ``wrong`` pieces and for delay, at the free pace.

    Eq. 12 is high as long as one path is good, so a gate that tosses a coin does well enough under
    it. Here every path counts by its probability, so the gate has to decide.
    """
    is_piece = (batch.target != PAD) & (batch.target != EOS)
    writes = policy_probabilities(wait_odds, lengths(batch.source)) * is_piece.unsqueeze(2)
    return MISTAKE * (writes * wrong).sum(), (writes * costs).sum()


def _first_reached(batch: Batch, pace: str) -> Tensor:
    """[B, J]: the position at which a path that never waits writes each piece."""
    j = torch.arange(batch.target.size(1), device=batch.target.device)
    return torch.minimum(j * (pace == "paper"), lengths(batch.source).unsqueeze(1) - 1)


def _first_trained(batch: Batch, pace: str) -> Tensor:
    """[B, J]: the first position at which the cross-entropy trains each piece. At the free pace,
    cells more than one piece ahead of the diagonal are left out: a write there is only a guess."""
    last = lengths(batch.source).unsqueeze(1) - 1
    first = _first_reached(batch, pace)
    if pace == "free":
        first = (diagonal(batch.source, batch.target) - 1.001).ceil().long().clamp(min=0)
    return torch.where(batch.target == EOS, last, torch.minimum(first, last))


def _cell_weights(batch: Batch, pace: str, dtype: torch.dtype) -> Tensor:
    """[B, J, S]: each cell's share of its piece's cross-entropy."""
    trained = _cells_from(_first_trained(batch, pace), batch).to(dtype)
    evenly = trained / trained.sum(dim=2, keepdim=True).clamp(min=1)
    whole_source = trained * (batch.source == EOS).unsqueeze(1)
    return torch.lerp(evenly, whole_source, _WHOLE_SOURCE[pace])


def _cells_from(first: Tensor, batch: Batch) -> Tensor:
    """[B, J, S]: each real piece's cells, from position ``first`` [B, J] to the source's end."""
    i = torch.arange(batch.source.size(1), device=first.device)
    is_real = (batch.target != PAD).unsqueeze(2) & (batch.source != PAD).unsqueeze(1)
    return is_real & (i >= first.unsqueeze(2))


class Sample(NamedTuple):
    """The part of the loss that an update computes."""

    uniform: Tensor  # [B, J], numbers from 0 to 1 that pick one cell for each target piece
    rows: Tensor  # the R sentences whose paths are summed


class Estimate(NamedTuple):
    """The result of ``sampled_terms``."""

    logits: Tensor | None  # [B, J, V], in the picked cells; ``--consistency`` compares them
    terms: LossTerms  # The last two are sums over the R sentences.
    # How far the gate is past ``_SUREST``, squared. There the sum would give it no gradient, so a
    # gate that was sure too early could not learn that a wait has come to help, or has ceased to.
    saturation: Tensor
    wait_odds: Tensor  # [R, J, S]


def sampled_terms(
    model: GatedNetwork,
    batch: Batch,
    costs: Tensor,
    pace: str = "paper",
    smoothing: float = 0.0,
    sample: Sample | None = None,
    by_mistakes: bool = False,
) -> Estimate:
    """Without a ``sample``, the terms are exact, and take less memory than ``exact_terms`` does.

    ``by_mistakes`` puts ``_expected_terms`` in place of the last two. They train the gate alone.
    """
    memory, prefixes = model.encode(batch.source, None)[0], model.prefixes(batch.previous)
    rows = slice(None) if sample is None else sample.rows
    summed = Batch(*(side[rows] for side in batch))
    live = _cells_from(_first_reached(summed, pace), summed)
    cells = prefixes[rows], memory[rows], summed.target, live
    log_piece, mean, odds, *wrong = _lattice(model, *cells, by_mistakes, sample is not None)

    logits = None
    if sample is None:
        nll = -torch.lerp(log_piece, mean, smoothing)
        cross_entropy = (nll * _cell_weights(batch, pace, nll.dtype)).sum()
    else:
        first, last = _first_trained(batch, pace), lengths(batch.source).unsqueeze(1) - 1
        steps = sample.uniform / (1 - _WHOLE_SOURCE[pace]) * (last + 1 - first)
        drawn = torch.minimum(first + steps.long(), last)
        logits = _logits(model, model.join(prefixes, memory, drawn + 1)[0])
        cross_entropy = functional.cross_entropy(
            at_least_fp32(logits).flatten(0, 1),
            batch.target.flatten(),
            ignore_index=PAD,
            reduction="sum",
            label_smoothing=smoothing,
        )

    if by_mistakes:
        terms = LossTerms(cross_entropy, *_expected_terms(wrong[0], odds, costs[rows], summed))
    else:
        terms = LossTerms(cross_entropy, *_path_terms(log_piece, odds, costs[rows], summed, pace))
    return Estimate(logits, terms, (odds.abs() - _SUREST).relu().square().sum(), odds.detach())


def _logits(model: GatedNetwork, hidden: Tensor) -> Tensor:
    return TrainingKernels(model.output.weight).affine(model.output, hidden)


def _lattice(
    model: GatedNetwork,
    prefixes: Tensor,
    memory: Tensor,
    due: Tensor,
    live: Tensor,
    by_mistakes: bool,
    is_sampled: bool,
) -> tuple[Tensor, ...]:
    """[B, J, S] each: the log-probability of the piece that is ``due``, the vocabulary's mean
    log-probability, and the log odds of ``<wait>``. They are 0 in cells that are not ``live``.
    ``by_mistakes`` adds a fourth, which is 1 where the best piece is another one.

    A large lattice is scored a few target pieces at a time. If it trains the translator, each part
    is scored again in the backward pass, so that its logits need not be kept.
    """
    batch, positions, _ = memory.shape
    trains_translator = torch.is_grad_enabled() and not (by_mistakes and is_sampled)

    def score(prefixes: Tensor, due: Tensor, live: Tensor) -> Tensor:
        visible = torch.arange(1, positions + 1, device=due.device).repeat(batch, due.size(1))
        cells = live.flatten().nonzero().squeeze(1)
        due = due.flatten()[cells // positions]
        with torch.set_grad_enabled(trains_translator):
            joined = model.join(prefixes.repeat_interleave(positions, dim=1), memory, visible)
            hidden, last = (part.flatten(0, 1).index_select(0, cells) for part in joined)
            logits = _logits(model, hidden)
            picked, mean, certainties = _LogProbs.apply(logits, due)
        features = torch.cat([hidden, last], dim=1)
        odds = model.gate(features.detach() if by_mistakes else features, certainties)
        wrong = [argmax(logits) != due] if by_mistakes else []
        scores = torch.stack([picked, mean, odds, *wrong], dim=1)
        every_cell = scores.new_zeros(live.numel(), scores.size(1))
        return every_cell.index_copy(0, cells, scores).unflatten(0, live.shape)

    step = max(1, _SCORES_AT_ONCE // (batch * positions * model.output.out_features))
    if step >= due.size(1):
        return score(prefixes, due, live).unbind(dim=3)
    parts = zip(*(whole.split(step, dim=1) for whole in (prefixes, due, live)), strict=True)
    each = partial(checkpoint, score, use_reentrant=False) if trains_translator else score
    return torch.cat([each(*part) for part in parts], dim=1).unbind(dim=3)


class _LogProbs(torch.autograd.Function):
    """Of ``log_softmax(logits)``: the entry that is ``due``, the mean, and without a gradient the
    ``certainty``. Written out so that one [N, V] tensor is kept, where autograd would build five.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, due: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        ctx.dtype, logits = logits.dtype, at_least_fp32(logits)
        with torch.autocast(logits.device.type, enabled=False):
            probs = logits.softmax(dim=1)
            normaliser, certainties = certainty(logits, probs)
        ctx.save_for_backward(probs, due)
        ctx.mark_non_differentiable(certainties)
        picked = logits.gather(1, due.unsqueeze(1)).squeeze(1)
        return picked - normaliser, logits.mean(dim=1) - normaliser, certainties

    @staticmethod
    def backward(ctx: Any, of_picked: Tensor, of_mean: Tensor, _: Tensor) -> tuple[Tensor, None]:
        probs, due = ctx.saved_tensors
        grad = (probs * -(of_picked + of_mean)[:, None]).add_(of_mean[:, None] / probs.size(1))
        return grad.scatter_add_(1, due[:, None], of_picked[:, None]).to(ctx.dtype), None
