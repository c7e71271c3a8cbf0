"""The paper's policy: each step reads one piece, and the model may output a delay."""

from torch import Tensor

from simulwait.backbones.base import Scores
from simulwait.policies.base import Choice, Policy, best_token
from simulwait.symbols import EOS, WAIT


def is_delay(token: Tensor, previous: Tensor, ended: Tensor) -> Tensor:
    """``<wait>``, or the previous output again, while there is source left to read.

    The first step is fed ``</s>``, which is no output and so cannot be repeated.
    """
    return ((token == WAIT) | ((token == previous) & (token != EOS))) & ~ended


class WaitToken(Policy):
    def wanted(self, steps: Tensor, written: Tensor) -> Tensor:
        return steps + 1

    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        token = best_token(scores.logits, ended, may_wait=True)
        return Choice(token, ~is_delay(token, previous, ended))
