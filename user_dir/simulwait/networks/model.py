"""Our backbones as a ``Model``. Their encoders are causal, so each source piece is encoded once.

A sentence's cache is a row of a batch's tensors. Sentences that go on together stay in those
tensors; only those that come from different batches have to be copied into a new one.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from simulwait.core.model import Prediction, Prefix
from simulwait.core.tensors import argmax
from simulwait.networks.backbone import Backbone, State, batched, select, unbatched
from simulwait.networks.card import Card
from simulwait.networks.info import NetworkInfo
from simulwait.text.symbols import EOS, PAD, WAIT


class _Encoded(NamedTuple):
    tokens: list[int]
    state: State  # the encoder's, of this sentence alone; empty once the source has ended


class Cache(NamedTuple):
    """One hypothesis's place in a batch of encoded sources and decoder states."""

    encoded: _Encoded
    memory: Tensor  # [B, S, D]
    memory_row: int
    state: State = ()  # the decoder's; empty before its first step
    row: int = 0
    written: int = 0  # target tokens that it has been fed
    delay: int = EOS  # what it is fed if there is no new one


class NativeModel(NetworkInfo):
    """One of our backbones on a device, as a ``Model``."""

    def __init__(self, card: Card, backbone: Backbone, device: torch.device) -> None:
        super().__init__(card)
        self.backbone, self.device = backbone, device

    def _tensor(self, values: Sequence[int] | Sequence[Sequence[int]]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)

    def prefetch(
        self, sources: Sequence[Sequence[int]], caches: Sequence[Cache | None]
    ) -> list[Cache]:
        """Whole sources are padded into one batch. Others are grouped by how much is new."""
        groups: dict[tuple[bool, int], list[int]] = defaultdict(list)
        for n, (source, cache) in enumerate(zip(sources, caches, strict=True)):
            if cache and source[: len(cache.encoded.tokens)] == cache.encoded.tokens:
                groups[True, len(source) - len(cache.encoded.tokens)].append(n)
            else:
                groups[False, 0 if source[-1] == EOS else len(source)].append(n)
        found: dict[int, Cache] = {}
        for (goes_on, count), rows in groups.items():
            known = [cache for n in rows if (cache := caches[n]) and goes_on]
            before = [cache.encoded.state for cache in known]
            new = [sources[n][-count:] for n in rows]
            width = max(map(len, new))
            tokens = self._tensor([[*row, *[PAD] * (width - len(row))] for row in new])
            memory, state = self.backbone.encode(tokens, batched(before) if before else None)
            if count:
                states = unbatched(state, before) if before else _rows(state, len(rows))
            for row, n in enumerate(rows):
                own = _Encoded(list(sources[n]), states[row] if count else ())
                place = memory, row
                if goes_on:
                    place = torch.cat([_memory_of(known[row]), memory[row]]).unsqueeze(0), 0
                found[n] = Cache(own, *place, *(caches[n] or ())[3:])
        return [found[n] for n in range(len(sources))]

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        caches: list[Cache] = [prefix.cache for prefix in prefixes]
        fed = [t[-1] if len(t) > cache.written else cache.delay for _, t, cache in prefixes]
        previous, visible = self._tensor([fed, [len(prefix.source) for prefix in prefixes]])
        shared, memory = self._memory(caches)
        parts, state = self._state(caches)
        scores = self.backbone.score(
            previous, state or self.backbone.start(memory), memory, visible
        )
        own = unbatched(scores.state, parts) if parts else None
        after = [
            Cache(
                cache.encoded,
                memory if shared else cache.memory,
                n if shared else cache.memory_row,
                own[n] if own else scores.state,
                0 if own else n,
                len(target),
                WAIT,
            )
            for n, (_, target, cache) in enumerate(prefixes)
        ]
        return Prediction(scores.logits, after, scores.features, scores.attention, scores.wait)

    def _select(self, tensors: State, rows: list[int]) -> State:
        if not tensors or rows == list(range(len(tensors[0]))):
            return tensors
        return select(tensors, self._tensor(rows))

    def _memory(self, caches: list[Cache]) -> tuple[bool, Tensor]:
        """Whether the sentences are of one batch, and their memory."""
        first = caches[0].memory
        if all(
            cache.encoded is caches[0].encoded for cache in caches
        ):  # It is one sentence's beam.
            return True, _memory_of(caches[0]).expand(len(caches), -1, -1)
        if all(cache.memory is first for cache in caches):
            return True, self._select((first,), [cache.memory_row for cache in caches])[0]
        return False, pad_sequence(list(map(_memory_of, caches)), batch_first=True)

    def _state(self, caches: list[Cache]) -> tuple[list[State], State]:
        """Each sentence's own state, if they had to be padded to go together; and the batch's."""
        first = caches[0].state
        if not first or all(cache.state is first for cache in caches):
            return [], self._select(first, [cache.row for cache in caches])
        parts = [
            c.state if len(c.state[0]) == 1 else select(c.state, slice(c.row, c.row + 1))
            for c in caches
        ]
        alike = len({tuple(tensor.shape for tensor in part) for part in parts}) == 1
        return [] if alike else parts, batched(parts)


def _rows(state: State, count: int) -> list[State]:
    return [state] if count == 1 else [select(state, slice(n, n + 1)) for n in range(count)]


def _memory_of(cache: Cache) -> Tensor:
    return cache.memory[cache.memory_row, : len(cache.encoded.tokens)]


def is_delay(token: Tensor, previous: Tensor, ended: Tensor) -> Tensor:
    """``<wait>``, or the previous output again, while there is source left to read.

    The first step is fed ``</s>``, which is no output and so cannot be repeated.
    """
    return ((token == WAIT) | ((token == previous) & (token != EOS))) & ~ended


class RolloutModel(NativeModel):
    """The paper to the letter: ``<wait>`` is in the vocabulary, and a delay is fed back. ``</s>``
    is not among its outputs until the source has ended."""

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        logits, caches, features, attention, *_ = super().predict(prefixes)
        fed = [t[-1] if len(t) > cache.written else cache.delay for _, t, cache in prefixes]
        previous, last = self._tensor([fed, [prefix.source[-1] for prefix in prefixes]])
        logits[:, PAD] = -torch.inf
        logits[:, WAIT] += self.card.wait_bias
        logits[:, EOS].masked_fill_(last != EOS, -torch.inf)
        best = argmax(logits)
        delays = is_delay(best, previous, last == EOS)
        tokens = best.masked_fill(~delays, WAIT).tolist()
        caches = [cache._replace(delay=t) for cache, t in zip(caches, tokens, strict=True)]
        repeats = [token != WAIT for token in tokens]
        return Prediction(
            logits, caches, features, attention, lambda _, rows: delays[rows].float() - 0.5, repeats
        )
