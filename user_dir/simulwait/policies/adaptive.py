"""Policies that look at a multipath translator's scores before they read or write."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from simulwait.backbones.base import Cell, Scores
from simulwait.backbones.read_head import ReadHead, certainty
from simulwait.errors import InputError
from simulwait.policies.base import Choice, best_token
from simulwait.policies.delegated import Delegated
from simulwait.symbols import EOS, WAIT


@dataclass(frozen=True)
class Situation:
    """All that a policy may know of the B sentences that it decides for."""

    log_probs: Tensor  # [B, V], of the next target piece
    read: Tensor  # [B], source pieces
    written: Tensor  # [B], target pieces
    features: Tensor  # [B, F], the translator's inner state


# True for each sentence that is to read another piece, and false for each that is to write.
ShouldRead = Callable[[Situation], Tensor]


class Adaptive(Delegated):
    """It also reads while the best piece is ``</s>``, and writes once the source has ended."""

    def __init__(self, should_read: ShouldRead) -> None:
        self.should_read = should_read

    def choose(self, scores: Scores, previous: Tensor, ended: Tensor) -> Choice:
        assert scores.cell
        read = self.should_read(Situation(scores.logits.log_softmax(dim=1), *scores.cell))
        if not isinstance(read, Tensor) or (read.dtype, read.shape) != (torch.bool, ended.shape):
            raise InputError("a policy must return a bool tensor with a value for each sentence")
        token = best_token(scores.logits, torch.ones_like(ended))
        read = (read | (token == EOS)) & ~ended
        return Choice(token.masked_fill(read, WAIT), ~read)


def below_confidence(threshold: float) -> ShouldRead:
    return lambda now: now.log_probs.amax(dim=1).exp() < threshold


def learned(head: ReadHead, price: float) -> ShouldRead:
    def should_read(now: Situation) -> Tensor:
        cell = Cell(now.read, now.written, now.features)
        return head(cell, certainty(now.log_probs), now.log_probs.new_full((1,), price)) > 0

    return should_read
