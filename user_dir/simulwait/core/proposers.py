"""The two ways in which the decoder gets a model's proposal for what to write next.

A ``TokenProposer`` asks a network for one token's logits, and searches only on demand.
A ``DraftProposer`` asks a ``Drafter``, whose engine does its own search.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import torch
from torch import Tensor

from simulwait.core.model import Draft, Drafter, Model, Prediction, Prefix
from simulwait.core.policy_state import Proposal, Rows
from simulwait.core.search import Beam, LengthLimit, allowed
from simulwait.core.tensors import argmax

if TYPE_CHECKING:
    from simulwait.core.decoder import Decoding


class Proposer(Protocol):
    """A model with its search, as the decoder uses it. It knows no policy."""

    @property
    def batch_key(self) -> Hashable:
        """Proposers with the same key can take each other's hypotheses."""

    def batch_positions(self, policies: int) -> int:
        """The source positions to decode together, if each source has so many policies."""

    def due(self, batch: list[Decoding]) -> list[Decoding]:
        """The hypotheses of a batch that should take the next step. The others wait for them."""

    def groups(self, batch: Sequence[Decoding]) -> Iterable[Sequence[Decoding]]:
        """The batch in the parts that one proposal can cover."""

    def propose(self, batch: Sequence[Decoding]) -> Proposal:
        """Has each hypothesis read as far as it wants to, and asks the model what follows."""

    def tokens_left(self, h: Decoding) -> int:
        """How many more tokens a translation may get after a draft that lacks its end."""

    def preview(self, h: Decoding, prefix: Prefix) -> Draft:
        """The draft for a prefix with all the source that has arrived. It changes nothing."""

    def check(self, words: Iterable[str]) -> None:
        """Refuses a sentence that is too long for the model."""


def _selected(batch: Sequence[Decoding], rows: Rows) -> Sequence[Decoding]:
    return batch[rows] if isinstance(rows, slice) else [batch[n] for n in rows]


@dataclass(frozen=True, eq=False)
class TokenProposer(Proposer):
    """The ``Proposer`` for a model that predicts one token at a time."""

    model: Model
    search: Beam
    limit: LengthLimit
    with_log_probs: bool

    @property
    def batch_key(self) -> Hashable:
        return id(self.model), self.search, self.limit, self.with_log_probs

    def batch_positions(self, policies: int) -> int:
        return self.model.info.batch_positions // max(1, self.search.size)

    def due(self, batch: list[Decoding]) -> list[Decoding]:
        return batch

    def groups(self, batch: Sequence[Decoding]) -> Iterable[Sequence[Decoding]]:
        """A first step has no decoder state, so a network cannot batch it with a later one."""
        first = [h for h in batch if not h.read]
        return filter(None, (first, [h for h in batch if h.read] if first else batch))

    def propose(self, batch: Sequence[Decoding]) -> Proposal:
        prediction = self.model.predict([h.read_on() for h in batch])
        for h, cache in zip(batch, prediction.caches, strict=True):
            h.cache = cache
        return _TokenProposal(self, batch, prediction)

    def tokens_left(self, h: Decoding) -> int:
        return self.limit.left(h)

    def drafts(self, batch: Sequence[Decoding]) -> list[Draft]:
        """The draft of each hypothesis. A new one is made only where the last is used up."""
        new = [h for h in batch if h.draft is None]
        lengths = [
            self.limit.left(h) + 1 if h.all_read else self._horizon(h.read, len(h.target))
            for h in new
        ]
        drafts = self.search(self.model, [h.prefix for h in new], lengths)
        for h, draft in zip(new, drafts, strict=True):
            h.draft = draft
        return [h.draft or Draft() for h in batch]

    def _horizon(self, read: int, written: int) -> int:
        """Before the source has ended, a draft is only as long as the source so far would fill."""
        return max(1, math.ceil(self.model.info.length_ratio * read) - written)

    def preview(self, h: Decoding, prefix: Prefix) -> Draft:
        return self.search(self.model, [prefix], [self._horizon(len(h.source), len(h.target))])[0]

    def check(self, words: Iterable[str]) -> None:
        """Our networks have no limit of their own."""


class _TokenProposal(Proposal):
    def __init__(
        self, proposer: TokenProposer, batch: Sequence[Decoding], prediction: Prediction
    ) -> None:
        self._proposer, self._batch, self._prediction = proposer, batch, prediction
        self.repeats = prediction.repeats

    @property
    def device(self) -> torch.device:
        return self._prediction.logits.device

    def drafts(self, rows: Rows) -> list[Draft]:
        return self._proposer.drafts(_selected(self._batch, rows))

    def log_probs(self, rows: Rows) -> Tensor:
        return self._prediction.logits[rows].log_softmax(dim=1)

    def confidence(self, rows: Rows) -> Tensor:
        return self.log_probs(rows).amax(dim=1).exp()

    def attention(self, rows: Rows, width: int) -> Tensor:
        assert self._prediction.attention, "a model that attends must give its attention"
        return self._prediction.attention()[rows, :width].clone()

    def features(self, rows: Rows) -> Tensor | None:
        features = self._prediction.features
        return None if features is None else features[rows].clone()

    def wait_odds(self, rows: Rows, setting: float) -> Tensor:
        assert self._prediction.wait, "this model has no wait of its own"
        return self._prediction.wait(setting, rows)

    def next_tokens(self, reads: Sequence[bool | None]) -> list[Draft]:
        """Without a beam, and without a draft that a policy has asked for, that is one token."""
        proposer, batch, info = self._proposer, self._batch, self._proposer.model.info
        logits, end = allowed(self._prediction.logits, info), info.target_end
        if proposer.search.size > 1:
            pairs = zip(batch, reads, strict=True)
            proposer.drafts([h for h, read in pairs if not (read or h.is_retry)])
        scores = logits.log_softmax(dim=1).cpu() if proposer.with_log_probs else None
        attend = self._prediction.attention if any(h.is_retry for h in batch) else None
        weights = attend().float().cpu().numpy() if attend else None

        def alone(row: int, token: int) -> Draft:
            log_probs = () if scores is None else (float(scores[row, token]),)
            return Draft((token,), log_probs, () if weights is None else (weights[row],))

        drafts = []
        for n, (h, best) in enumerate(zip(batch, argmax(logits).tolist(), strict=True)):
            draft = h.draft if h.draft and h.draft.tokens else alone(n, best)
            is_over = draft.tokens[-1] == end and h.all_read
            if is_over and self._is_blank([*h.target, *draft.tokens[:-1]]):
                # No sentence has an empty translation.
                ranked = logits[n].argsort(descending=True, stable=True).tolist()
                draft = alone(n, next(t for t in ranked if t != end and not self._is_blank([t])))
            drafts.append(draft)
        return drafts

    def _is_blank(self, tokens: Sequence[int]) -> bool:
        return not any(self._proposer.model.spell(token).strip() for token in tokens)


@dataclass(frozen=True, eq=False)
class DraftProposer(Proposer):
    """The ``Proposer`` for a ``Drafter``."""

    model: Drafter
    beam: int

    @property
    def batch_key(self) -> Hashable:
        return id(self.model), self.beam

    def batch_positions(self, policies: int) -> int:
        """The policies share the work on a source, so they take no more room than one."""
        return self.model.info.batch_positions * policies // max(1, self.beam)

    def due(self, batch: list[Decoding]) -> list[Decoding]:
        """Those that are furthest behind. Each prefix is encoded afresh, so all that need a prefix
        should need it at once. Those at the end of their source wait, and share the last step."""
        wanted = [h.wanted if h.wanted < len(h.source) else math.inf for h in batch]
        least = min(wanted)
        return [h for h, read in zip(batch, wanted, strict=True) if read == least]

    def groups(self, batch: Sequence[Decoding]) -> Iterable[Sequence[Decoding]]:
        return filter(None, [batch])

    def propose(self, batch: Sequence[Decoding]) -> Proposal:
        """A new draft is made only where the last is used up."""
        for h in batch:
            h.read_on()
        if new := [h for h in batch if h.draft is None]:
            prefixes = [h.prefix._replace(cache=h.earlier[0] if h.earlier else None) for h in new]
            whole = [h.policy.needs_draft or self._needs_share(h) for h in new]
            drafts = self.model.draft(prefixes, self.beam, whole)
            for h, draft in zip(new, drafts, strict=True):
                h.draft = draft
        return _DraftProposal(self.model, batch)

    def _needs_share(self, h: Decoding) -> bool:
        """Without attention, only a whole draft shows which part rests on tentative words."""
        return h.seen > h.read and not self.model.info.attends

    def tokens_left(self, h: Decoding) -> int:
        """Zero, because the engine has cut the draft off at its own limit."""
        return 0

    def preview(self, h: Decoding, prefix: Prefix) -> Draft:
        if h.draft and h.policy.needs_draft and h.read == len(h.source):
            return h.draft
        return self.model.draft([prefix], self.beam, whole=[True])[0]

    def check(self, words: Iterable[str]) -> None:
        self.model.check(list(words))


class _DraftProposal(Proposal):
    device = torch.device("cpu")

    def __init__(self, model: Drafter, batch: Sequence[Decoding]) -> None:
        self._model, self._batch = model, batch
        self.repeats = ()

    def drafts(self, rows: Rows) -> list[Draft]:
        return [h.draft or Draft() for h in _selected(self._batch, rows)]

    def log_probs(self, rows: Rows) -> Tensor:
        prefixes = [h.prefix for h in _selected(self._batch, rows)]
        return self._model.predict(prefixes).logits.log_softmax(dim=1)

    def confidence(self, rows: Rows) -> Tensor:
        return torch.tensor([draft.log_probs[0] for draft in self.drafts(rows)]).exp()

    def attention(self, rows: Rows, width: int) -> Tensor:
        weights = (draft.attention[0].tolist() for draft in self.drafts(rows))
        return torch.tensor([row + [0.0] * (width - len(row)) for row in weights])

    def features(self, rows: Rows) -> None:
        """An engine does not show its inner state."""

    def wait_odds(self, rows: Rows, setting: float) -> Tensor:
        return torch.tensor([draft.waits[0] + setting for draft in self.drafts(rows)])

    def next_tokens(self, reads: Sequence[bool | None]) -> list[Draft]:
        return [h.draft or Draft() for h in self._batch]
