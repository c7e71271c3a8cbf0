"""Minimum risk training (Shen et al. 2016) of a multipath translator, under its own policy.

Teacher forcing never shows the translator a wrong guess that it has committed. Here it translates
each source a few times as it would live, and is moved towards the samples with the better BLEU.

Shapes: B sentences, K samples of each, J pieces.
"""

from typing import NamedTuple

import numpy
import torch
from sacrebleu.metrics import BLEU
from torch import Tensor
from torch.nn import functional

from simulwait.core.tensors import at_least_fp32
from simulwait.models.native.backbone import Cell, State
from simulwait.models.native.multipath import Multipath
from simulwait.models.native.read_head import certainty
from simulwait.scoring.quality import bleu_from_statistics
from simulwait.text.symbols import EOS, PAD, WAIT
from simulwait.training.losses.lattice import lengths

_CHOICES = 8  # label smoothing spreads a tenth of the mass over pieces that no search would take


class Samples(NamedTuple):
    """Each row ends in ``</s>``, unless it was cut off, and is padded on the right."""

    pieces: Tensor  # [B · K, J]
    visible: Tensor  # [B · K, J], the source positions read when each piece was written


def _draw(log_probs: Tensor, chance: Tensor) -> Tensor:
    top, pieces = log_probs.topk(min(_CHOICES, log_probs.size(1)))
    passed = top.softmax(dim=1).cumsum(dim=1)
    place = (passed < chance.unsqueeze(1) * passed[:, -1:]).sum(dim=1, keepdim=True)
    return pieces.gather(1, place).squeeze(1)


@torch.no_grad()
def sample(model: Multipath, source: Tensor, prices: Tensor, chance: Tensor) -> Samples:
    """Reads as decoding does, at each sentence's price [B]. Each piece is drawn by one of the
    uniform numbers in ``chance`` [B, K, J]."""
    count, chance = chance.size(1), chance.flatten(0, 1)
    memory, positions, prices = (
        x.repeat_interleave(count, dim=0)
        for x in (model.encode(source, None)[0], lengths(source), prices)
    )
    pieces, read = torch.full_like(chance, PAD, dtype=torch.long), torch.ones_like(positions)
    visible, live = torch.ones_like(pieces), torch.arange(len(chance), device=source.device)
    fed = torch.full_like(live, EOS)
    state: State = ()
    for j in range(chance.size(1)):
        prefixes, state = model.extend(fed, state, torch.ones_like(fed, dtype=torch.bool))
        rows = live
        while len(rows):
            hidden, last = model.join(prefixes.unsqueeze(1), memory[rows], read[rows, None])
            log_probs = at_least_fp32(model.output(hidden.squeeze(1))).log_softmax(dim=1)
            features = torch.cat([hidden, last], dim=2).squeeze(1)
            cell = Cell(read[rows], torch.full_like(rows, j), features)
            waits = model.head(cell, certainty(log_probs), prices[rows]) > 0
            log_probs[:, [PAD, WAIT]] = -torch.inf
            unread = read[rows] < positions[rows]
            waits = unread & (waits | (log_probs[:, EOS] >= log_probs.amax(dim=1)))
            log_probs[:, EOS].masked_fill_(unread, -torch.inf)
            writing = rows[~waits]
            pieces[writing, j] = _draw(log_probs[~waits], chance[writing, j])
            rows, prefixes = rows[waits], prefixes[waits]
            read[rows] += 1
        visible[live, j] = read[live]
        going = pieces[live, j] != EOS
        live, state = live[going], tuple(part[going] for part in state)
        if not len(live):
            break
        fed = pieces[live, j]
    return Samples(pieces[:, : j + 1], visible[:, : j + 1])


def bleu_with_each(pieces: Tensor, target: Tensor) -> Tensor:
    """[B, K]: the batch's BLEU over pieces, with that sample for its sentence and the mean sample
    for every other. A sentence's own BLEU would favour short translations, and weigh all alike."""

    def lines(rows: Tensor) -> list[str]:
        return [" ".join(str(x) for x in row if x not in (PAD, EOS)) for row in rows.tolist()]

    count, bleu = len(pieces) // len(target), BLEU(tokenize="none", effective_order=True)
    pairs = zip(lines(pieces), lines(target.repeat_interleave(count, dim=0)), strict=True)
    scores = (bleu.sentence_score(said, [meant]) for said, meant in pairs)
    each = numpy.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores])
    sums = each.reshape(len(target), count, -1).sum(axis=1, keepdims=True)
    swapped = sums.sum(axis=0) - sums + count * each.reshape(len(target), count, -1)
    found = [[bleu_from_statistics(row) for row in rows] for rows in swapped.tolist()]
    return torch.tensor(found, device=target.device)


def weighted_surprise(model: Multipath, source: Tensor, samples: Samples, bleu: Tensor) -> Tensor:
    """Its gradient estimates that of −BLEU: each sample's −log p counts by how far its ``bleu``
    [B, K] is above the mean of its sentence's others."""
    count, (pieces, visible) = bleu.size(1), samples
    weights = ((bleu - bleu.mean(dim=1, keepdim=True)) / (count - 1)).view(-1, 1).expand_as(pieces)
    memory = model.encode(source, None)[0].repeat_interleave(count, dim=0)
    prefixes = model.prefixes(functional.pad(pieces[:, :-1], (1, 0), value=EOS))
    counted = (pieces != PAD) & (weights != 0)
    logits = at_least_fp32(model.output(model.join(prefixes, memory, visible)[0][counted]))
    surprise = functional.cross_entropy(logits, pieces[counted], reduction="none")
    return (weights[counted] * surprise).sum()
