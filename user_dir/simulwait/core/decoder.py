"""The one step of simultaneous decoding, which streams, batches and the server all repeat."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Model, Prefix, Token
from simulwait.core.policy import Policy
from simulwait.core.policy_state import PolicyState
from simulwait.core.search import GREEDY, Search, allowed
from simulwait.core.tensors import argmax


class LengthLimit(NamedTuple):
    """A translation of I source tokens is cut off at ``ratio`` · I + ``extra``."""

    ratio: float = 3
    extra: int = 20

    def left(self, path: Hypothesis) -> int:
        return math.ceil(self.ratio * (path.read - 1) + self.extra) - len(path.target)


_USUAL_LIMIT = LengthLimit()


@dataclass(frozen=True, eq=False)
class Decoder:
    model: Model
    policy: Policy
    search: Search = GREEDY
    limit: LengthLimit = _USUAL_LIMIT
    with_log_probs: bool = False

    def begin(self) -> Hypothesis:
        return Hypothesis(self.policy, max(1, self.policy.wanted(0, 0)))

    @property
    def batch_key(self) -> Hashable:
        """Of decoders with the same one, any can step the others' paths."""
        return self

    def check(self, words: Iterable[str]) -> None:
        """Refuses a sentence that the model cannot take. One that is read piecemeal takes any."""

    def run(self, paths: Sequence[Hypothesis], positions: int) -> None:
        """Take each path as far as it can go, in batches of at most so many padded positions."""
        for batch in _batches([path for path in paths if path.busy], positions):
            while batch := [path for path in batch if path.busy]:
                self.step(batch)

    @torch.inference_mode()
    def step(self, paths: Sequence[Hypothesis]) -> None:
        """Tell the model what has arrived, and take one step in each path that can."""
        if news := [path for path in paths if not path.fetched]:
            caches = self.model.prefetch([p.source for p in news], [p.cache for p in news])
            for path, cache in zip(news, caches, strict=True):
                path.cache, path.fetched = cache, True
            paths = [path for path in paths if path.can_step]
        if not paths:
            return
        prediction = self.model.predict([path.read_on() for path in paths])
        for path, cache in zip(paths, prediction.caches, strict=True):
            path.cache = cache
        ended = [path.ended and path.read == len(path.source) for path in paths]
        reads: Sequence[bool] = [False] * len(paths)
        if not all(ended):
            now = PolicyState(self.model, paths, prediction, partial(self._drafts_so_far, paths))
            answer = self.policy.should_read(now)
            reads = answer.tolist() if isinstance(answer, Tensor) else answer
        logits = allowed(prediction.logits, self.model.info)
        tokens = argmax(logits).tolist()
        if self.search != GREEDY:
            self._draft([p for n, p in enumerate(paths) if ended[n] or not reads[n]])
            tokens = [
                p.draft.tokens[0] if p.draft else t for p, t in zip(paths, tokens, strict=True)
            ]
        scores = logits.log_softmax(dim=1).cpu() if self.with_log_probs else None

        end, wanted = self.model.info.target_end, self.policy.wanted
        ratio, extra = _USUAL_LIMIT
        for n, path in enumerate(paths):
            token = tokens[n]
            if ended[n]:
                self._write_to_end(path, token, logits, scores, n)
                continue
            if reads[n] or token == end or path.would_loop(token):
                repeat = bool(prediction.repeats) and prediction.repeats[n]
                path.waits += not repeat
                path.repeats += repeat
                if not reads[n]:
                    path.forced_reads.append(len(path.target))
                least = path.read + 1
            else:
                path.write(token)
                if scores is not None:
                    path.log_probs.append(float(scores[n, token]))
                # One that writes on without asking is given source all the same, at the pace of
                # the length limit, which can only stop it at the source's end.
                least = path.read + (len(path.target) >= ratio * path.read + extra)
            path.wanted = max(least, wanted(path.read, len(path.target)))

    def _write_to_end(
        self, path: Hypothesis, token: int, logits: Tensor, scores: Tensor | None, row: int
    ) -> None:
        """The source has ended. A search's draft is then the rest, and is written whole."""
        end, left = self.model.info.target_end, self.limit.left(path)
        draft = path.draft if self.search != GREEDY else None
        tokens = draft.tokens if draft else (token,)
        if tokens[-1] == end and self._is_blank([*path.target, *tokens[:-1]]):
            draft, tokens = None, (self._best_with_text(logits[row]),)
        if scores is not None:
            path.log_probs += draft.log_probs if draft else [float(scores[row, tokens[0]])]
        for token in tokens:
            if token == end or left <= 0:
                if token != end:
                    path.drop_loop()
                path.finished, path.cache = True, None
                return
            path.write(token)
            left -= 1
        path.draft = None

    def _is_blank(self, tokens: Sequence[int]) -> bool:
        return not any(self.model.spell(token).strip() for token in tokens)

    def _best_with_text(self, logits: Tensor) -> int:
        """No sentence has an empty translation."""
        ranked = logits.argsort(descending=True, stable=True).tolist()
        end = self.model.info.target_end
        return next(token for token in ranked if token != end and not self._is_blank([token]))

    def _horizon(self, read: int, written: int) -> int:
        """Before the source's end, a draft goes only as far as what has been read would fill."""
        return max(1, math.ceil(self.model.info.length_ratio * read) - written)

    def _draft(self, paths: Sequence[Hypothesis]) -> None:
        paths = [path for path in paths if path.draft is None]
        prefixes = [path.prefix for path in paths]
        lengths = [
            self.limit.left(p) + 1 if p.all_read else self._horizon(p.read, len(p.target))
            for p in paths
        ]
        for path, draft in zip(paths, self.search(self.model, prefixes, lengths), strict=True):
            path.draft = draft

    def _drafts_so_far(self, paths: Sequence[Hypothesis]) -> list[Draft]:
        self._draft([path for path in paths if not path.all_read])
        return [path.draft or Draft() for path in paths]

    @torch.inference_mode()
    def preview(self, path: Hypothesis) -> list[Token]:
        """The draft after all the source that has arrived. It leaves the path as it is."""
        if path.finished or not (path.source and self.model.info.steerable):
            return []
        (cache,) = (
            [path.cache] if path.fetched else self.model.prefetch([path.source], [path.cache])
        )
        length = self._horizon(len(path.source), len(path.target))
        (draft,) = self.search(self.model, [Prefix(path.source, path.target, cache)], [length])
        return [token for token in draft.tokens if token != self.model.info.target_end]


def _batches(paths: list[Hypothesis], positions: int) -> Iterator[list[Hypothesis]]:
    batch: list[Hypothesis] = []
    for path in sorted(paths, key=lambda path: len(path.source)):
        if batch and (len(batch) + 1) * len(path.source) > positions:
            yield batch
            batch = []
        batch.append(path)
    if batch:
        yield batch
