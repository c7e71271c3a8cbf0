"""Wait-k (Ma et al. 2019), and full-sentence translation as its limit."""

from dataclasses import dataclass

import torch
from torch import Tensor

from simulwait.backbones.base import Scores
from simulwait.policies.base import Choice, Policy, best_token

ENDLESS = 2**30  # more positions than any source has


@dataclass(frozen=True)
class WaitK(Policy):
    """g(j) = k + ⌊(j − 1) / rate⌋. A rate above 1 catches up with a longer target."""

    k: int
    rate: float = 1.0

    def wanted(self, steps: Tensor, written: Tensor) -> Tensor:
        return self.k + (written if self.rate == 1 else (written / self.rate).long())

    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        return Choice(best_token(scores.logits, ended), torch.ones_like(ended))


FULL_SENTENCE = WaitK(ENDLESS)
