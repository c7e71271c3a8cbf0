"""Minimum risk training (Shen et al. 2016) of a translator, under its own policy.

Teacher forcing never shows the translator a wrong guess that it has committed. Here it translates
each source a few times as it would live, and is moved towards the samples with the better BLEU.

Shapes: B sentences, K samples of each, J pieces.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from sacrebleu.metrics import BLEU
from torch import Tensor
from torch.nn import functional

from simulwait.core.tensors import at_least_fp32
from simulwait.networks.backbone import Cell, CellModel, State
from simulwait.networks.losses.lattice import lengths
from simulwait.networks.lstm import Gate
from simulwait.networks.read_head import ReadHead, certainty
from simulwait.scoring.quality import bleu_from_statistics, sentence_statistics
from simulwait.text.symbols import EOS, PAD, WAIT

_CHOICES = 8  # label smoothing spreads a tenth of the mass over pieces that no search would take
# For each piece over or under the reference's length. With less reward for length, decoding falls
# short, which a beam's length penalty cannot mend in the pieces that are already committed.
_TOO_LONG, _TOO_SHORT = 0.75, 0.25


class Samples(NamedTuple):
    """Each row ends in ``</s>``, unless it was cut off, and is padded on the right."""

    pieces: Tensor  # [B · K, J]
    visible: Tensor  # [B · K, J], the source positions read when each piece was written


class BatchPolicy(NamedTuple):
    """A policy on tensors. It decides as the decoder's policy of the same kind does."""

    # (the positions read [N], the pieces written) -> the least to have read for the next piece
    wanted: Callable[[Tensor, int], Tensor]
    # (N cells, their log-probabilities [N, V], the sentence of each [N]) -> whether to read [N]
    waits: Callable[[Cell, Tensor, Tensor], Tensor]


def by_head(head: ReadHead, prices: Tensor) -> BatchPolicy:
    """A multipath model's learned policy, at each sentence's price [B]."""
    return BatchPolicy(
        lambda read, _: read,
        lambda cell, log_probs, rows: head(cell, certainty(log_probs), prices[rows]) > 0,
    )


def by_gate(gate: Gate, biases: Tensor, pace: str) -> BatchPolicy:
    """CTC-wait, at each sentence's bias [B]. At the paper's pace, a write reads a piece too."""
    return BatchPolicy(
        lambda read, written: read + (written > 0 and pace == "paper"),
        lambda cell, log_probs, rows: gate.from_logits(cell.features, log_probs, biases[rows]) > 0,
    )


def by_waitk(k: int) -> BatchPolicy:
    """The wait-k policy, for sampling a batch of translations."""
    return BatchPolicy(
        lambda read, written: read.clamp(min=k + written),
        lambda cell, _, rows: torch.zeros_like(rows, dtype=torch.bool),
    )


def _choices(scores: Tensor) -> tuple[Tensor, Tensor]:
    return scores.topk(min(_CHOICES, scores.size(1)))


def _draw(log_probs: Tensor, uniform: Tensor) -> Tensor:
    top, pieces = _choices(log_probs)
    passed = top.softmax(dim=1).cumsum(dim=1)
    place = (passed < uniform.unsqueeze(1) * passed[:, -1:]).sum(dim=1, keepdim=True)
    return pieces.gather(1, place).squeeze(1)


@torch.no_grad()
def sample(model: CellModel, source: Tensor, policy: BatchPolicy, uniform: Tensor) -> Samples:
    """Reads as decoding does. Each piece is drawn by one of the numbers from 0 to 1 in ``uniform``
    [B, K, J]."""
    count, uniform = uniform.size(1), uniform.flatten(0, 1)
    memory, positions = (
        x.repeat_interleave(count, dim=0) for x in (model.encode(source, None)[0], lengths(source))
    )
    pieces, read = torch.full_like(uniform, PAD, dtype=torch.long), torch.ones_like(positions)
    visible, live = torch.ones_like(pieces), torch.arange(len(uniform), device=source.device)
    fed = torch.full_like(live, EOS)
    state: State = ()
    for j in range(uniform.size(1)):
        prefixes, state = model.extend(fed, state, torch.ones_like(fed, dtype=torch.bool))
        rows, read = live, torch.minimum(policy.wanted(read, j), positions)
        while len(rows):
            hidden, last = model.join(prefixes.unsqueeze(1), memory[rows], read[rows, None])
            log_probs = at_least_fp32(model.output(hidden.squeeze(1))).log_softmax(dim=1)
            features = torch.cat([hidden, last], dim=2).squeeze(1)
            cell = Cell(read[rows], torch.full_like(rows, j), features)
            waits = policy.waits(cell, log_probs, rows // count)
            log_probs[:, [PAD, WAIT]] = -torch.inf
            unread = read[rows] < positions[rows]
            waits = unread & (waits | (log_probs[:, EOS] >= log_probs.amax(dim=1)))
            log_probs[:, EOS].masked_fill_(unread, -torch.inf)
            writing = rows[~waits]
            pieces[writing, j] = _draw(log_probs[~waits], uniform[writing, j])
            rows, prefixes = rows[waits], prefixes[waits]
            read[rows] += 1
        visible[live, j] = read[live]
        going = pieces[live, j] != EOS
        live, state = live[going], tuple(part[going] for part in state)
        if not len(live):
            break
        fed = pieces[live, j]
    return Samples(pieces[:, : j + 1], visible[:, : j + 1])


def gains(pieces: Tensor, target: Tensor) -> tuple[Tensor, float]:
    """What each sample adds to BLEU [B, K], in pieces, and the BLEU of them all.

    To first order, a matched n-gram adds 1 / (4 · its order's precision) (Tromble et al. 2008).
    """

    def lines(rows: Tensor) -> list[str]:
        return [" ".join(str(x) for x in row if x not in (PAD, EOS)) for row in rows.tolist()]

    count = len(pieces) // len(target)
    said, meant = lines(pieces), lines(target.repeat_interleave(count, dim=0))
    each = torch.from_numpy(sentence_statistics(BLEU(tokenize="none"), said, meant))
    sums, surplus = each.sum(dim=0), each[:, 8] - each[:, 9]
    matched = (each[:, :4] * (sums[4:8] + 1) / (sums[:4] + 1)).mean(dim=1)
    found = matched - torch.maximum(_TOO_LONG * surplus, -_TOO_SHORT * surplus)
    return found.view(-1, count).to(target.device), bleu_from_statistics(sums.tolist())


def weighted_nll(model: CellModel, source: Tensor, samples: Samples, gain: Tensor) -> Tensor:
    """Its gradient estimates that of minus the expected ``gain`` [B, K]: each sample's −log p
    counts by its lead on its sentence's others."""
    count, (pieces, visible) = gain.size(1), samples
    weights = ((gain - gain.mean(dim=1, keepdim=True)) / (count - 1)).view(-1, 1).expand_as(pieces)
    memory = model.encode(source, None)[0].repeat_interleave(count, dim=0)
    prefixes = model.prefixes(functional.pad(pieces[:, :-1], (1, 0), value=EOS))
    counted = (pieces != PAD) & (weights != 0)
    logits = at_least_fp32(model.output(model.join(prefixes, memory, visible)[0][counted]))
    drawn = logits.gather(1, pieces[counted].unsqueeze(1)).squeeze(1)
    return (weights[counted] * (_choices(logits)[0].logsumexp(dim=1) - drawn)).sum()
