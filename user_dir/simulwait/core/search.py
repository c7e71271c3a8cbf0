"""A search drafts what follows the committed tokens. It does not know when to write."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Model, ModelInfo, Prefix
from simulwait.core.tensors import argmax


class LengthLimit(NamedTuple):
    """The longest translation of I source tokens: ``ratio`` · I + ``extra`` tokens."""

    ratio: float = 3
    extra: int = 20

    def left(self, hypothesis: Hypothesis) -> int:
        return math.ceil(self.ratio * (hypothesis.read - 1) + self.extra) - len(hypothesis.target)


def allowed(logits: Tensor, info: ModelInfo) -> Tensor:
    """Rules out, in place, what is never written."""
    for token in info.banned:
        logits[:, token] = -torch.inf
    return logits


class _Candidate(NamedTuple):
    total: float
    draft: Draft
    cache: Any
    finished: bool


@dataclass(frozen=True)
class Beam:
    """Beam search. A beam of 1 is greedy. A finished hypothesis keeps its place in the beam, and
    the best has the highest log-probability / length ** ``length_penalty``, as in fairseq."""

    size: int = 1
    length_penalty: float = 1.0

    def __call__(
        self, model: Model, prefixes: Sequence[Prefix], lengths: Sequence[int]
    ) -> list[Draft]:
        """A draft for each prefix, of at most so many tokens."""
        beams = [[_Candidate(0.0, Draft(), p.cache, False)][: self.size] for p in prefixes]
        while live := [(n, h) for n, beam in enumerate(beams) for h in beam if not h.finished]:
            asked = [
                Prefix(prefixes[n].source, [*prefixes[n].target, *h.draft.tokens], h.cache)
                for n, h in live
            ]
            prediction = model.predict(asked)
            values, tokens = self._best(allowed(prediction.logits, model.info).log_softmax(dim=1))
            options: dict[int, list[tuple[float, _Candidate, int | None, float, Any]]] = {}
            for (n, h), cache, *best in zip(live, prediction.caches, values, tokens, strict=True):
                if n not in options:
                    options[n] = [(d.total, d, None, 0.0, None) for d in beams[n] if d.finished]
                options[n] += [
                    (h.total + value, h, token, value, cache)
                    for value, token in zip(*best, strict=True)
                    if value > -torch.inf
                ]
            for n, candidates in options.items():
                candidates.sort(key=lambda option: -option[0])
                beams[n] = [
                    _extended(*option, model.info.target_end, lengths[n])
                    for option in candidates[: self.size]
                ]
        return [max(beam, key=self._rank).draft if beam else Draft() for beam in beams]

    def _best(self, log_probs: Tensor) -> tuple[list[list[float]], list[list[int]]]:
        if self.size == 1:
            tokens = argmax(log_probs).unsqueeze(1)
            return log_probs.gather(1, tokens).tolist(), tokens.tolist()
        values, tokens = log_probs.topk(min(self.size, log_probs.size(1)))
        return values.tolist(), tokens.tolist()

    def _rank(self, hypothesis: _Candidate) -> float:
        return hypothesis.total / len(hypothesis.draft.tokens) ** self.length_penalty


def _extended(
    total: float,
    parent: _Candidate,
    token: int | None,
    log_prob: float,
    cache: Any,
    end: int,
    length: int,
) -> _Candidate:
    if token is None:
        return parent
    draft = Draft((*parent.draft.tokens, token), (*parent.draft.log_probs, log_prob))
    return _Candidate(total, draft, cache, token == end or len(draft.tokens) >= length)


GREEDY = Beam()
NO_SEARCH = Beam(0)  # Its drafts are empty. It is for a model that cannot draft.
