"""Runs the paper's literal model over a training batch.

Sources and targets end in ``</s>``, padded on the right.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from simulwait.core.tensors import argmax
from simulwait.networks.backbone import select
from simulwait.networks.input_feeding import Lstm, LstmDecoder, unread_mask
from simulwait.networks.model import is_delay
from simulwait.text.symbols import EOS, PAD


class Rollout(NamedTuple):
    """The steps of a batch, one row for each of N (step, sentence) cells, in no set order.

    A sentence takes T = J + 1 + delays steps. Cells at or past its T are to be ignored.
    """

    logits: Tensor  # [N, V]
    step: Tensor  # [N], from 0
    sentence: Tensor  # [N]
    output: Tensor  # [N], the delay's token, or else the reference token
    delayed: Tensor  # [N]
    steps: Tensor  # [B], T


def wait_token_rollout(model: Lstm, source: Tensor, target: Tensor) -> Rollout:
    """Let the model delay where it likes, and feed it the reference everywhere else.

    While any source is being read, each step needs the model's own choice. After that every T
    is known: the host waits for the device once, and the rest is teacher forcing on a batch that
    shrinks as sentences finish.
    """
    memory = model.encode(source)[0]
    kernels = model.kernels
    decoder, attend = LstmDecoder(model, kernels), kernels.attention(memory)
    batch, reading_steps = source.size(0), source.size(1) - 1
    positions, length = (source != PAD).sum(dim=1), (target != PAD).sum(dim=1)  # I + 1, J + 1
    rows = torch.arange(batch, device=source.device)
    step = torch.arange(reading_steps, device=source.device).unsqueeze(1)
    visible = torch.minimum(step + 1, positions)  # [steps, B]

    state = decoder.start(memory)
    previous, written = torch.full_like(rows, EOS), torch.zeros_like(rows)
    logits, outputs, delays = [], [], []
    for unread, ended in zip(unread_mask(memory, visible), visible == positions, strict=True):
        state = decoder.step(previous, state, attend, unread)
        logits.append(decoder.output(state[0]))
        own, due = argmax(logits[-1]), target[rows, torch.minimum(written, length - 1)]
        # A repeat that is the next reference token is a write.
        delay = is_delay(own, previous, ended) & (own != due) & (written < length)
        previous, written = torch.where(delay, own, due), written + ~delay
        outputs.append(previous)
        delays.append(delay)
    steps = length + reading_steps - written

    left, order = (length - written).sort(descending=True, stable=True)
    ahead = torch.arange(target.size(1), device=source.device).unsqueeze(1)
    running = ahead < left  # [J + 1, B], each row a prefix of the sorted batch
    sizes = [size for size in running.sum(dim=1).tolist() if size]
    if sizes:
        order = order[: sizes[0]]
        due = target[order, torch.minimum(written[order] + ahead, length[order] - 1)]
        memory, state, previous = memory[order], select(state, order), previous[order]
        attend, unread = kernels.attention(memory), unread_mask(memory, positions[order])
        feeds = []
        for size, token in zip(sizes, due, strict=False):
            if size < len(previous):
                state, previous = select(state, slice(size)), previous[:size]
            state = decoder.step(previous, state, attend, unread[:size])
            previous = token[:size]
            feeds.append(state[0])
            outputs.append(previous)
        logits.append(decoder.output(torch.cat(feeds)))
    late_step, late_row = running.nonzero(as_tuple=True)
    return Rollout(
        logits=torch.cat(logits),
        step=torch.cat([step.repeat_interleave(batch), late_step + reading_steps]),
        sentence=torch.cat([rows.repeat(reading_steps), order[late_row]]),
        output=torch.cat(outputs),
        delayed=torch.cat([*delays, torch.zeros_like(late_row, dtype=torch.bool)]),
        steps=steps,
    )
