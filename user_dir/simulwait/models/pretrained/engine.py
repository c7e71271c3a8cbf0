"""An engine runs a network on pieces. It keeps nothing from one call to the next."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor


class Request(NamedTuple):
    source: Sequence[int]  # for a language model, its prompt
    target: Sequence[int]  # forced
    steps: int  # the most pieces to add


class Continuation(NamedTuple):
    pieces: list[int]  # with the end, if it came
    log_probs: list[float]  # of each, if they were asked for
    attention: Tensor | None  # [pieces, source], if it was asked for and the engine has it


class Engine(Protocol):
    attends: bool

    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        """``detailed`` asks for probabilities and attention."""

    def logits(self, requests: Sequence[Request]) -> Tensor:
        """[B, V], of the next piece."""


def alignment_layer(layers: int) -> int:
    """AlignAtt's choice is the mean of all heads, two thirds of the way up."""
    return math.ceil(layers * 2 / 3) - 1


def end_tokens(generation: object) -> list[int]:
    ends = getattr(generation, "eos_token_id", None)
    return [ends] if isinstance(ends, int) else list(ends or ())
