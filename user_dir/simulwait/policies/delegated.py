"""For a backbone that decides by itself, as fairseq's baselines do: ``<wait>`` asks for a read."""

from torch import Tensor

from simulwait.backbones.base import Scores
from simulwait.policies.base import Choice, Policy, best_token
from simulwait.symbols import WAIT


class Delegated(Policy):
    def wanted(self, steps: Tensor, written: Tensor) -> Tensor:
        return 1 + steps - written

    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        token = best_token(scores.logits, ended, may_wait=True)
        return Choice(token, token != WAIT)
