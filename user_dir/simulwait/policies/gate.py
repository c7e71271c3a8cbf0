"""CTC-wait's policy: each step reads one piece, and writes one unless its gate says ``<wait>``."""

from dataclasses import dataclass

import torch
from torch import Tensor

from simulwait.backbones.base import Scores
from simulwait.policies.base import Choice, Policy, best_token
from simulwait.symbols import EOS, WAIT


@dataclass(frozen=True)
class Gate(Policy):
    bias: float = 0.0  # on the log odds of waiting

    def wanted(self, steps: Tensor, written: Tensor) -> Tensor:
        return steps + 1

    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        assert scores.wait is not None
        token = best_token(scores.logits, torch.ones_like(ended))
        read = ((scores.wait + self.bias > 0) | (token == EOS)) & ~ended
        return Choice(token.masked_fill(read, WAIT), ~read)
