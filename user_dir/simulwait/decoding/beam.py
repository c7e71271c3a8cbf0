"""Beam search over whole sentences: the bound that simultaneous systems are measured against."""

import torch
from torch import Tensor

from simulwait.backbones.base import Backbone, select
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.step import Cursor, LengthLimit
from simulwait.policies.base import restrict
from simulwait.symbols import EOS, PAD


@torch.no_grad()
def beam_search(
    backbone: Backbone, source: Tensor, beam: int, limit: LengthLimit, length_penalty: float = 1.0
) -> list[ReadWritePath]:
    """A finished hypothesis keeps its place in the beam. The best is the one with the highest
    log-probability / length ** ``length_penalty``, as in fairseq."""
    batch, device = len(source), source.device
    memory = backbone.encode(source, None)[0].repeat_interleave(beam, dim=0)
    positions = (source != PAD).sum(dim=1).repeat_interleave(beam)  # [B·beam], as all below
    previous, _, length, state = Cursor.start(backbone, memory)
    done = positions == 1
    tokens, log_probs = (
        source.new_zeros(batch * beam, 0),
        torch.zeros(batch * beam, 0, device=device),
    )
    total = torch.full((batch, beam), -torch.inf, device=device)
    total[:, 0] = 0
    first_row = torch.arange(batch, device=device).unsqueeze(1) * beam
    while not done.all():
        scores = backbone.score(previous, state, memory, positions)
        step = restrict(scores.logits, torch.ones_like(done)).log_softmax(dim=1)
        stop = done | limit.reached(length, positions)
        end = step[:, EOS].masked_fill(done, 0)
        step.masked_fill_(stop.unsqueeze(1), -torch.inf)[:, EOS] = end
        candidates = (total.view(-1, 1) + step).view(batch, -1)
        total, best = candidates.topk(beam, dim=1)
        rows, previous = (first_row + best // step.size(1)).flatten(), best.flatten() % step.size(1)
        tokens = torch.cat([tokens[rows], previous.unsqueeze(1)], dim=1)
        log_probs = torch.cat([log_probs[rows], step[rows, previous].unsqueeze(1)], dim=1)
        length, state = length[rows] + ~done[rows], select(scores.state, rows)
        done = done[rows] | (previous == EOS) | total.flatten().isinf()
    ranking = total / length.view(batch, beam).clamp(min=1) ** length_penalty
    paths = []
    for row in (first_row.squeeze(1) + ranking.argmax(dim=1)).tolist():
        path, count = ReadWritePath(), int(length[row])
        for token, log_prob in zip(
            tokens[row, :count].tolist(), log_probs[row, :count].tolist(), strict=True
        ):
            path.record(token, True, int(positions[row]), log_prob)
        paths.append(path)
    return paths
