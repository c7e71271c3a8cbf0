"""The small network that decides whether to read. One set of weights serves every latency."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simulwait.core.tensors import argmax
from simulwait.networks.backbone import Cell

# The prices λ that it learns: nats that it pays for a target piece written a source piece late.
LEAST_PRICE, GREATEST_PRICE = 0.01, 3.0

_WIDTH = 128
_MEASURES = 7


def certainty(log_probs: Tensor) -> Tensor:
    """The two top probabilities and the entropy: [N, V] -> [N, 3]."""
    probs, best = log_probs.exp(), argmax(log_probs).unsqueeze(1)
    entropy, top = -torch.linalg.vecdot(probs, log_probs), probs.gather(1, best).squeeze(1)
    return torch.stack([top, probs.scatter_(1, best, 0).amax(dim=1), entropy], dim=1)


class ReadHead(nn.Module):
    """A multipath model's policy: it gives the log odds of reading, at a price for lag."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = nn.Linear(features, _WIDTH)
        self.measures = nn.Linear(_MEASURES, _WIDTH, bias=False)
        self.price = nn.Linear(1, _WIDTH, bias=False)
        self.decide = nn.Sequential(
            nn.ReLU(), nn.Linear(_WIDTH, _WIDTH // 2), nn.ReLU(), nn.Linear(_WIDTH // 2, 1)
        )

    def forward(self, cell: Cell, certainty: Tensor, price: Tensor) -> Tensor:
        """The log odds of reading, for cells and prices whose shapes broadcast.

        It is never told a sentence's length.
        """
        top, second, entropy = certainty.unbind(dim=-1)
        i, j = cell.read.float(), cell.written.float()
        measures = 4 * top - 2, 8 * second - 1, entropy - 2, top.log(), i.log(), j.log1p()
        stacked = torch.stack([*measures, (i - j).div(2).asinh()], dim=-1).to(cell.features.dtype)
        features = functional.layer_norm(cell.features, cell.features.shape[-1:])
        hidden = self.features(features) + self.measures(stacked)
        hidden = hidden + self.price(price.log().unsqueeze(-1).to(stacked.dtype) + 1.5)
        return self.decide(hidden).squeeze(-1)
