"""What the decoders need from a policy."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from simulwait.backbones.base import Scores
from simulwait.kernels import argmax
from simulwait.symbols import EOS, PAD, WAIT

# By default, a translation of I pieces is cut off at LENGTH_RATIO · I + LENGTH_EXTRA.
LENGTH_RATIO, LENGTH_EXTRA = 3, 20


class Choice(NamedTuple):
    token: Tensor  # [B], fed to the next step
    write: Tensor  # [B], whether it is also part of the translation


class Policy(ABC):
    """A policy never sees the source's length: only whether its end has been read."""

    @abstractmethod
    def wanted(self, steps: Tensor, written: Tensor) -> Tensor:
        """How many source positions the next step is to see, after so many steps and writes.

        The source's ``</s>`` is a position. The decoder cuts the number to what there is.
        """

    @abstractmethod
    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        """What this step outputs. Where the source has ``ended``, it must write."""


def restrict(logits: Tensor, ended: Tensor, may_wait: bool = False) -> Tensor:
    """Rule out, in place, what may not be output: ``</s>`` before the source's end, and so on."""
    logits[:, PAD] = -torch.inf
    logits[:, EOS].masked_fill_(~ended, -torch.inf)
    if may_wait:
        logits[:, WAIT].masked_fill_(ended, -torch.inf)
    else:
        logits[:, WAIT] = -torch.inf
    return logits


def best_token(logits: Tensor, ended: Tensor, may_wait: bool = False) -> Tensor:
    return argmax(restrict(logits, ended, may_wait))
