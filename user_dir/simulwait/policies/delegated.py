"""For a backbone that decides by itself, as fairseq's baselines do: ``<wait>`` asks for a read."""

import torch
from torch import Tensor

from simulwait.backbones.base import Scores
from simulwait.policies.base import LENGTH_EXTRA, LENGTH_RATIO, Choice, Policy, best_token
from simulwait.symbols import WAIT


class Delegated(Policy):
    def wanted(self, steps: Tensor, written: Tensor) -> Tensor:
        # A model that writes on without asking is given source all the same, at the pace of the
        # decoders' length limit, which can only stop it at the source's end.
        return torch.maximum(1 + steps - written, 1 + (written - LENGTH_EXTRA) // LENGTH_RATIO)

    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        token = best_token(scores.logits, ended, may_wait=True)
        return Choice(token, token != WAIT)
