"""The batched driver: many whole sources at once, each seen only as far as the policy has read."""

import torch
from torch import Tensor

from simulwait.backbones.base import Backbone, select
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.step import Cursor, LengthLimit, step
from simulwait.policies.base import Policy
from simulwait.symbols import EOS, PAD

# Asking which sentences are done makes the host wait for a GPU, so there it is asked seldom.
_STEPS_BETWEEN_CHECKS = {"cpu": 1, "other": 8}


@torch.no_grad()
def decode_batch(
    backbone: Backbone,
    policy: Policy,
    source: Tensor,
    limit: LengthLimit,
    with_log_probs: bool = False,
) -> list[ReadWritePath]:
    """``source`` is [B, S]: each row ends in ``</s>`` and is padded on the right."""
    memory, _ = backbone.encode(source, None)
    positions = (source != PAD).sum(dim=1)
    cursor = Cursor.start(backbone, memory)
    rows = torch.arange(len(source), device=source.device)
    done = positions == 1  # an empty source has an empty translation
    paths = [ReadWritePath(finished=empty) for empty in done.tolist()]
    moves, log_probs = [], []
    while len(rows):
        for _ in range(_STEPS_BETWEEN_CHECKS["cpu" if source.is_cpu else "other"]):
            move, cursor = step(backbone, policy, cursor, memory, positions, limit)
            moves.append(torch.stack([rows, move.token, move.write, move.visible], dim=1))
            if with_log_probs:
                log_probs.append(move.logits.log_softmax(dim=1).gather(1, move.token[:, None]))
            done |= move.write & (move.token == EOS)
        if done.any():
            live = (~done).nonzero().squeeze(1)
            rows, done, positions, memory = select((rows, done, positions, memory), live)
            cursor = cursor.select(live)
    scores = torch.cat(log_probs).flatten().tolist() if with_log_probs else None
    for i, (row, token, write, visible) in enumerate(torch.cat(moves).tolist()):
        if not paths[row].finished:
            paths[row].record(token, write, visible, scores[i] if scores else None)
    return paths
