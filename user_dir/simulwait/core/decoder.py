"""The one step of simultaneous decoding, which streams, batches and the server all repeat."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from simulwait.core.checks import Check, Checks, Retry
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Drafter, Model, Prefix, Token
from simulwait.core.policy import Policy
from simulwait.core.policy_state import PolicyState, Proposal
from simulwait.core.proposers import DraftProposer, Proposer, TokenProposer
from simulwait.core.search import GREEDY, Beam, LengthLimit

_USUAL_LIMIT = LengthLimit()


@dataclass(eq=False, slots=True)
class Decoding(Hypothesis):
    """A hypothesis with the policy that drives it, and the checks that may hold it back."""

    policy: Policy = field(kw_only=True)
    checks: Checks | None = None
    is_retry: bool = False  # A check's second translation is greedy, and keeps its attention.


@dataclass(frozen=True, eq=False)
class Decoder:
    """A model, a policy and a search. It holds no sentence: it steps ``Decoding``s."""

    model: Model
    policy: Policy
    search: Beam = GREEDY
    limit: LengthLimit = _USUAL_LIMIT
    with_log_probs: bool = False
    checks: Callable[[], Sequence[Check]] = list  # Makes the checks of one sentence.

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
    def proposer(self) -> Proposer:
        """The model with its search. Only this differs between the kinds of model."""
        if isinstance(self.model, Drafter):
            return DraftProposer(self.model, self.search.size)
        return TokenProposer(self.model, self.search, self.limit, self.with_log_probs)

    @cached_property
    def batch_key(self) -> Hashable:
        """Decoders with the same key can step each other's hypotheses, whatever their policies."""
        return self.proposer.batch_key

    @torch.inference_mode()
    def step(self, batch: Sequence[Decoding]) -> None:
        """Tells the model what has arrived. Then each hypothesis that can do so writes a token or
        asks for more source. Once its source has ended, it writes its whole draft."""
        if news := [h for h in batch if not h.fetched]:
            caches = self.model.prefetch([h.source for h in news], [h.cache for h in news])
            for h, cache in zip(news, caches, strict=True):
                h.cache, h.fetched = cache, True
            batch = [h for h in batch if h.can_step]
        for part in self.proposer.groups(batch):
            self._read_or_write(part)

    def _read_or_write(self, batch: Sequence[Decoding]) -> None:
        proposal = self.proposer.propose(batch)
        reads = self._ask_policies(batch, proposal)
        drafts = proposal.next_tokens(reads)
        repeats = proposal.repeats or [False] * len(batch)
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
        rests on a tentative word, nor what a check holds back."""
        token = draft.tokens[0]
        is_end = token == self.model.info.target_end or len(draft.tokens) <= draft.closing
        if is_end or h.would_loop(token) or (h.ahead and self._is_tentative(h, draft)):
            return True
        return bool(h.checks and h.checks.holds(h, token))

    def _is_tentative(self, h: Decoding, draft: Draft) -> bool:
        """Whether the draft's first token translates a tentative word. Without attention, the
        translation is taken to follow the source at an even pace."""
        if self.model.info.attends:
            return bool(draft.attention[0].argmax() >= h.read)
        written = len(h.target)
        return (written + 1) * h.seen > (written + len(draft.tokens) - 1) * h.read

    def _ask_policies(self, batch: Sequence[Decoding], proposal: Proposal) -> list[bool | None]:
        """Whether each policy wants to read. It is None where nothing is left to read."""
        rows_of = defaultdict(list)
        for n, h in enumerate(batch):
            if not h.all_read:
                rows_of[id(h.policy)].append(n)
        reads: list[bool | None] = [None] * len(batch)
        tensors, tensor_rows = [], []
        for rows in rows_of.values():
            asked = [batch[n] for n in rows]
            index = rows if len(rows) < len(batch) else slice(None)
            answer = asked[0].policy.should_read(PolicyState(self.model, asked, proposal, index))
            if isinstance(answer, Tensor):
                tensors.append(answer)
                tensor_rows += rows
            else:
                for n, policy_reads in zip(rows, answer, strict=True):
                    reads[n] = policy_reads
        if tensors:  # Reading a tensor waits for its device, so that is done once for all policies.
            answers = torch.cat(tensors) if len(tensors) > 1 else tensors[0]
            for n, policy_reads in zip(tensor_rows, answers.tolist(), strict=True):
                reads[n] = policy_reads
        return reads

    def _write_rest(self, h: Decoding, draft: Draft) -> None:
        """The source has ended. A draft without an end is one greedy token, or was cut off."""
        *tokens, last = draft.tokens
        is_complete, h.draft = last == self.model.info.target_end, None
        h.finished = is_complete or len(tokens) >= self.proposer.tokens_left(h)
        h.log_probs += draft.log_probs if self.with_log_probs else ()
        for n, token in enumerate(tokens if h.finished else draft.tokens):
            h.write(token, *draft.attention[n : n + 1])
        if h.finished:
            h.cache, h.earlier = None, ()
            if not is_complete:
                h.drop_loop()

    @torch.inference_mode()
    def preview(self, h: Decoding) -> list[Token]:
        """The draft after all the source that has arrived. The hypothesis is left as it is."""
        if h.finished or not h.source:
            return []
        (cache,) = [h.cache] if h.fetched else self.model.prefetch([h.source], [h.cache])
        draft = self.proposer.preview(h, Prefix(h.source, h.target, cache))
        return [token for token in draft.tokens if token != self.model.info.target_end]
