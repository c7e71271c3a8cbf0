"""An engine runs a network on pieces. An answer never depends on an earlier request."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.core.tensors import argmax

_LOOK_AHEAD = 6  # Six pieces usually hold two words and the start of a third.

Result = TypeVar("Result")


class Request(NamedTuple):
    """What an engine is asked to continue, and how far."""

    source: Sequence[int]  # for a language model, its prompt
    target: Sequence[int]  # the pieces that the output is forced to begin with
    steps: int  # the most pieces to add
    enough: Callable[[int], bool] | None = None  # whether the engine may stop after a piece
    guess: Sequence[int] = ()  # a likely answer, which an engine can check in one pass
    goes_on: bool = False  # whether the end is ruled out, because it stands for <wait>
    text: str = ""  # the source's, for telling a chat model's translation from its other words

    def at_once(self) -> "Request":
        """For an engine without a cache, a few steps too many cost less than a second call."""
        return self._replace(steps=min(self.steps, _LOOK_AHEAD)) if self.enough else self


class Choice(NamedTuple):
    """The best piece of one step."""

    piece: int
    log_prob: float
    end_odds: float  # the end's log odds against all other pieces


class Continuation(NamedTuple):
    """An engine's answer to a ``Request``."""

    pieces: list[int]  # with the end, if the model has written it
    log_probs: list[float]  # of each piece, if they were asked for
    attention: Tensor | None  # [pieces, source], if it was asked for and the engine has it
    end_odds: Sequence[float] = ()  # at each piece of a greedy search, except on CTranslate2

    @classmethod
    def of(cls, choices: Sequence[Choice], attention: Tensor | None) -> "Continuation":
        pieces, log_probs, end_odds = map(list, zip(*choices, strict=True))
        return cls(pieces, log_probs, attention, end_odds)


class Engine(Protocol):
    """A runtime for a pretrained network, such as ONNX Runtime or CTranslate2."""

    attends: bool

    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        """``detailed`` asks for probabilities and attention."""

    def logits(self, requests: Sequence[Request]) -> Tensor:
        """The logits [B, V] of each request's next piece."""


def by_size(sizes: Sequence[int], most_rows: int, most_size: float) -> Iterator[list[int]]:
    """Batches of the indices of items of a similar size. ``most_size`` counts the padding too."""
    batch: list[int] = []
    for n in sorted(range(len(sizes)), key=sizes.__getitem__):
        if len(batch) == most_rows or (batch and (len(batch) + 1) * sizes[n] > most_size):
            yield batch
            batch = []
        batch.append(n)
    yield from filter(None, [batch])


def run_batches(
    run: Callable[[list[Request]], Iterable[Result]],
    requests: Sequence[Request],
    batches: Iterable[list[int]],
) -> list[Result]:
    """The results of all batches, in the order of the requests."""
    results: dict[int, Result] = {}
    for rows in batches:
        results.update(zip(rows, run([requests[n] for n in rows]), strict=True))
    return [results[n] for n in range(len(requests))]


def choose(logits: Tensor, ends: Sequence[int], goes_on: Sequence[bool]) -> list[Choice]:
    """The best piece of each row of ``logits`` [B, V], which it overwrites."""
    end_logits = logits[:, ends]
    logits[:, ends] = -torch.inf
    best = argmax(logits)
    top = logits.gather(1, best.unsqueeze(1))
    others = logits.sub_(top).exp_().sum(dim=1).log_() + top[:, 0]
    ending, (top_end, end) = end_logits.logsumexp(dim=1), end_logits.max(dim=1)
    columns = top[:, 0], others, top_end, others.logaddexp(ending), ending - others
    rows = zip(best.tolist(), end.tolist(), goes_on, torch.stack(columns, 1).tolist(), strict=True)
    return [
        Choice(ends[n], stop - total, odds)
        if stop > score and not on
        else Choice(piece, score - (rest if on else total), odds)
        for piece, n, on, (score, rest, stop, total, odds) in rows
    ]


def alignment_layer(layers: int) -> int:
    """AlignAtt takes the mean of all heads in the layer two thirds of the way up the decoder."""
    return math.ceil(layers * 2 / 3) - 1


class Alignment(NamedTuple):
    """The heads whose mean attention says which source a piece translates."""

    heads: Sequence[Sequence[int]] = ()  # pairs of a layer and a head; by default, AlignAtt's
    scale: float = 1.0  # With it, the source's words get half of a piece's attention on average.

    def weights(self, layers: int, heads: int) -> Tensor:
        """[layers, heads]"""
        chosen = self.heads or [(alignment_layer(layers), head) for head in range(heads)]
        weights = torch.zeros(layers, heads)
        for layer, head in chosen:
            if not (0 <= layer < layers and 0 <= head < heads):
                raise InputError("the profile names heads that its model lacks; measure it again")
            weights[layer, head] = self.scale / len(chosen)
        return weights


def end_tokens(generation: object) -> list[int]:
    """The pieces that end an output, from a model's generation configuration."""
    ends = getattr(generation, "eos_token_id", None)
    return [ends] if isinstance(ends, int) else list(ends or ())
