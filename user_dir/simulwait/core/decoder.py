"""The one step of simultaneous decoding, which streams, batches and the server all repeat."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor

from simulwait.core.checks import Check, Checks, Retry
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Drafter, Model, Prediction, Prefix, Token
from simulwait.core.policy import Policy
from simulwait.core.policy_state import PolicyState
from simulwait.core.search import GREEDY, Beam, allowed
from simulwait.core.tensors import argmax


class LengthLimit(NamedTuple):
    """A translation of I source tokens is cut off at ``ratio`` · I + ``extra`` tokens."""

    ratio: float = 3
    extra: int = 20

    def left(self, hypothesis: Hypothesis) -> int:
        return math.ceil(self.ratio * (hypothesis.read - 1) + self.extra) - len(hypothesis.target)


_USUAL_LIMIT = LengthLimit()


@dataclass(eq=False, slots=True)
class Decoding(Hypothesis):
    """A hypothesis with the policy that drives it, and the checks that may hold it back."""

    policy: Policy = field(kw_only=True)
    checks: Checks | None = None
    is_retry: bool = False  # A check's second translation is greedy, and keeps its attention.


@dataclass(frozen=True, eq=False)
class Decoder:
    model: Model
    policy: Policy
    search: Beam = GREEDY
    limit: LengthLimit = _USUAL_LIMIT
    with_log_probs: bool = False
    checks: Callable[[], Sequence[Check]] = list  # It makes those of one sentence.

    def begin(self) -> Decoding:
        return Decoding(max(1, self.policy.wanted(0, 0)), policy=self.policy)

    def retry(self, first: Hypothesis, request: Retry) -> Decoding:
        h = Decoding(max(1, request.policy.wanted(0, 0)), policy=request.policy, is_retry=True)
        before = first.words[request.positions[0]] - 1
        for n in request.positions:
            h.arrive([(first.pieces[n], first.source[n])], first.words[n] - before)
        h.end(self.model.info.source_end)
        return h

    @cached_property
    def drafter(self) -> Drafter | None:
        """The model, if it makes its own drafts."""
        return self.model if isinstance(self.model, Drafter) else None

    @property
    def batch_key(self) -> Hashable:
        """Decoders with the same key can step each other's hypotheses."""
        return (id(self.model), self.search) if self.drafter else self

    def check(self, words: Iterable[str]) -> None:
        """Refuses a sentence that is too long for the model."""
        if self.drafter:
            self.drafter.check(list(words))

    @torch.inference_mode()
    def step(self, batch: Sequence[Decoding]) -> None:
        """Tells the model what has arrived. Then each hypothesis that can do so writes a token or
        asks for more source. Once its source has ended, it writes its whole draft."""
        if news := [h for h in batch if not h.fetched]:
            caches = self.model.prefetch([h.source for h in news], [h.cache for h in news])
            for h, cache in zip(news, caches, strict=True):
                h.cache, h.fetched = cache, True
            batch = [h for h in batch if h.can_step]
        # A first step has no decoder state, so a network cannot batch it with a later one.
        first = [] if self.drafter else [h for h in batch if not h.read]
        later = [h for h in batch if h.read] if first else batch
        for part in filter(None, (first, later)):
            self._read_or_write(part)

    def _read_or_write(self, batch: Sequence[Decoding]) -> None:
        prediction = self._predict(batch)
        reads = self._ask_policies(batch, prediction)
        drafts = self._propose(batch, prediction, reads)
        repeats = (prediction and prediction.repeats) or [False] * len(batch)
        for h, draft, policy_reads, repeat in zip(batch, drafts, reads, repeats, strict=True):
            if policy_reads is None:
                self._write_rest(h, draft)
                continue
            if policy_reads or self._must_wait(h, draft):
                h.waits += not repeat
                h.repeats += repeat
                if not policy_reads:
                    h.forced_reads.append((len(h.target), h.read))
                least = h.read + 1
            else:
                h.write(draft.tokens[0], *draft.attention[:1])
                h.log_probs += draft.log_probs[: self.with_log_probs]
                # A policy that never reads is given source all the same, at the pace of the length
                # limit. That limit can stop a translation only after the source has ended.
                ratio, extra = _USUAL_LIMIT
                least = h.read + (len(h.target) >= ratio * h.read + extra)
            h.wanted = max(least, h.policy.wanted(h.read, len(h.target)))

    def _must_wait(self, h: Decoding, draft: Draft) -> bool:
        """The end of a draft is never written before the source has ended. Nor is a loop, nor what
        a check holds back."""
        token = draft.tokens[0]
        is_end = token == self.model.info.target_end or len(draft.tokens) <= draft.closing
        return is_end or h.would_loop(token) or bool(h.checks and h.checks.holds(h, token))

    def _predict(self, batch: Sequence[Decoding]) -> Prediction | None:
        """Reads on, and asks the model. A ``Drafter`` answers with drafts instead."""
        prefixes = [h.read_on() for h in batch]
        if self.drafter:
            self._draft(batch)
            return None
        prediction = self.model.predict(prefixes)
        for h, cache in zip(batch, prediction.caches, strict=True):
            h.cache = cache
        return prediction

    def _ask_policies(
        self, batch: Sequence[Decoding], prediction: Prediction | None
    ) -> list[bool | None]:
        """Whether each policy wants to read. It is None where nothing is left to read."""
        reads: list[bool | None] = [None] * len(batch)
        rows_of = defaultdict(list)
        for n, h in enumerate(batch):
            if not h.all_read:
                rows_of[id(h.policy)].append(n)
        for rows in rows_of.values():
            own = [batch[n] for n in rows]
            index = rows if len(rows) < len(batch) else slice(None)
            now = PolicyState(self.model, own, partial(self._draft, own), prediction, index)
            answer = own[0].policy.should_read(now)
            answers = answer.tolist() if isinstance(answer, Tensor) else answer
            for n, policy_reads in zip(rows, answers, strict=True):
                reads[n] = policy_reads
        return reads

    def _propose(
        self, batch: Sequence[Decoding], prediction: Prediction | None, reads: list[bool | None]
    ) -> list[Draft]:
        """What each hypothesis would write next. Without a beam, that is one token."""
        if not prediction:
            return self._draft(batch)
        logits, end = allowed(prediction.logits, self.model.info), self.model.info.target_end
        if self.search.size > 1:
            pairs = zip(batch, reads, strict=True)
            self._draft([h for h, read in pairs if not (read or h.is_retry)])
        scores = logits.log_softmax(dim=1).cpu() if self.with_log_probs else None
        attend = prediction.attention if any(h.is_retry for h in batch) else None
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
        return not any(self.model.spell(token).strip() for token in tokens)

    def _write_rest(self, h: Decoding, draft: Draft) -> None:
        """The source has ended. A draft without an end is one greedy token, or was cut off."""
        *tokens, last = draft.tokens
        is_complete, h.draft = last == self.model.info.target_end, None
        h.finished = is_complete or bool(self.drafter) or len(tokens) >= self.limit.left(h)
        h.log_probs += draft.log_probs if self.with_log_probs else ()
        for n, token in enumerate(tokens if h.finished else draft.tokens):
            h.write(token, *draft.attention[n : n + 1])
        if h.finished:
            h.cache, h.earlier = None, ()
            if not is_complete:
                h.drop_loop()

    def _horizon(self, read: int, written: int) -> int:
        """Before the source has ended, a draft is only as long as the source so far would fill."""
        return max(1, math.ceil(self.model.info.length_ratio * read) - written)

    def _draft(self, batch: Sequence[Decoding]) -> list[Draft]:
        """The draft of each hypothesis. A new one is made only where the last is used up."""
        new = [h for h in batch if h.draft is None]
        if self.drafter:
            prefixes = [h.prefix._replace(cache=h.earlier[0] if h.earlier else None) for h in new]
            whole = [h.policy.needs_draft for h in new]
            drafts = self.drafter.draft(prefixes, self.search.size, whole)
        else:
            lengths = [
                self.limit.left(h) + 1 if h.all_read else self._horizon(h.read, len(h.target))
                for h in new
            ]
            drafts = self.search(self.model, [h.prefix for h in new], lengths)
        for h, draft in zip(new, drafts, strict=True):
            h.draft = draft
        return [h.draft or Draft() for h in batch]

    @torch.inference_mode()
    def preview(self, h: Decoding) -> list[Token]:
        """The draft after all the source that has arrived. The hypothesis is left as it is."""
        if h.finished or not h.source:
            return []
        (cache,) = [h.cache] if h.fetched else self.model.prefetch([h.source], [h.cache])
        prefixes = [Prefix(h.source, h.target, cache)]
        if not self.drafter:
            length = self._horizon(len(h.source), len(h.target))
            (draft,) = self.search(self.model, prefixes, [length])
        elif h.draft and h.policy.needs_draft and h.read == len(h.source):
            draft = h.draft
        else:
            (draft,) = self.drafter.draft(prefixes, self.search.size, whole=[True])
        return [token for token in draft.tokens if token != self.model.info.target_end]
