"""Wait-k's training (eq. 4): teacher forcing in which piece j sees k + j source positions.

Sources and targets end in ``</s>``, padded on the right.
"""

import torch
from torch import Tensor

from simulwait.networks.backbone import CellModel
from simulwait.networks.input_feeding import Lstm, LstmDecoder, unread_mask
from simulwait.networks.losses.lattice import lengths
from simulwait.networks.losses.multipath import path_logits


def waitk_logits(model: Lstm | CellModel, k: int, source: Tensor, previous: Tensor) -> Tensor:
    """The tokens fed [B, J] -> the logits [B, J, V], for a cross-entropy criterion."""
    written = torch.arange(previous.size(1), device=source.device)
    visible = torch.minimum(k + written, lengths(source).unsqueeze(1))  # [B, J]
    if isinstance(model, CellModel):
        return path_logits(model, source, previous, visible)
    memory, kernels = model.encode(source)[0], model.kernels
    decoder, attend = LstmDecoder(model, kernels), kernels.attention(memory)
    state, feeds = decoder.start(memory), []
    masks = unread_mask(memory, visible.t().contiguous())
    for token, unread in zip(previous.t().contiguous(), masks, strict=True):
        state = decoder.step(token, state, attend, unread)
        feeds.append(state[0])
    return decoder.output(torch.stack(feeds, dim=1).flatten(0, 1)).view(*previous.shape, -1)
