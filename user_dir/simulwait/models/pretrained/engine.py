"""An engine runs a network on pieces. No answer depends on what it was asked before."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from simulwait.core.tensors import argmax

_LOOK_AHEAD = 6  # pieces; as a rule they hold two words and the start of a third


class Request(NamedTuple):
    source: Sequence[int]  # for a language model, its prompt
    target: Sequence[int]  # forced
    steps: int  # the most pieces to add
    enough: Callable[[int], bool] | None = None  # a piece, after the first, that it may stop at
    guess: Sequence[int] = ()  # of the answer
    goes_on: bool = False  # whether the end is ruled out, as it stands for <wait>

    def at_once(self) -> "Request":
        """For an engine that begins afresh each time, and so had better go too far."""
        return self._replace(steps=min(self.steps, _LOOK_AHEAD)) if self.enough else self


class Choice(NamedTuple):
    piece: int
    log_prob: float
    end_odds: float  # the end's log odds against all other pieces


class Continuation(NamedTuple):
    pieces: list[int]  # with the end, if it came
    log_probs: list[float]  # of each, if they were asked for
    attention: Tensor | None  # [pieces, source], if it was asked for and the engine has it
    end_odds: Sequence[float] = ()  # at each piece, of a greedy search; CTranslate2 gives none

    @classmethod
    def of(cls, choices: Sequence[Choice], attention: Tensor | None) -> "Continuation":
        pieces, log_probs, end_odds = map(list, zip(*choices, strict=True))
        return cls(pieces, log_probs, attention, end_odds)


class Engine(Protocol):
    attends: bool

    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        """``detailed`` asks for probabilities and attention."""

    def logits(self, requests: Sequence[Request]) -> Tensor:
        """[B, V], of the next piece."""


def choose(logits: Tensor, ends: Sequence[int], goes_on: Sequence[bool]) -> list[Choice]:
    """The best piece of each row of ``logits`` [B, V], which it overwrites."""
    own = logits[:, ends]
    logits[:, ends] = -torch.inf
    best = argmax(logits)
    top = logits.gather(1, best.unsqueeze(1))
    others = logits.sub_(top).exp_().sum(dim=1).log_() + top[:, 0]
    ending, (top_end, end) = own.logsumexp(dim=1), own.max(dim=1)
    columns = top[:, 0], others, top_end, others.logaddexp(ending), ending - others
    rows = zip(best.tolist(), end.tolist(), goes_on, torch.stack(columns, 1).tolist(), strict=True)
    return [
        Choice(ends[n], stop - total, odds)
        if stop > score and not on
        else Choice(piece, score - (rest if on else total), odds)
        for piece, n, on, (score, rest, stop, total, odds) in rows
    ]


def alignment_layer(layers: int) -> int:
    """AlignAtt's choice is the mean of all heads, two thirds of the way up."""
    return math.ceil(layers * 2 / 3) - 1


def end_tokens(generation: object) -> list[int]:
    ends = getattr(generation, "eos_token_id", None)
    return [ends] if isinstance(ends, int) else list(ends or ())
