"""Drives a baseline's own encoder and decoder as a ``Model``, a sentence at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from simulwait.core.model import Prediction, Prefix
from simulwait.networks.card import Card
from simulwait.networks.info import NetworkInfo
from simulwait.text.symbols import EOS

_READ = 0


@dataclass
class _Cache:
    memory: Tensor  # [S, 1, D]
    state: dict[str, Any] = field(default_factory=dict)  # fairseq's incremental state
    proposed: int | None = None  # the target's length when the decoder last chose to write


class BaselineModel(NetworkInfo):
    """One of fairseq's simultaneous Transformers, as a ``Model`` that follows its own policy."""

    def __init__(self, card: Card, module: Any) -> None:
        super().__init__(card)
        self._encoder, self._decoder = module.encoder, module.decoder
        self._device = next(module.parameters()).device

    def prefetch(
        self, sources: Sequence[Sequence[int]], caches: Sequence[_Cache | None]
    ) -> list[_Cache]:
        """The encoder is causal but has no cache, so it takes the whole prefix again."""
        found = []
        for source, cache in zip(sources, caches, strict=True):
            memory = self._encoder(torch.tensor([source], device=self._device))["encoder_out"][0]
            found.append(_Cache(memory, cache.state, cache.proposed) if cache else _Cache(memory))
        return found

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        rows = [self._step(prefix) for prefix in prefixes]
        odds = torch.tensor([1.0 if row is None else -1.0 for row in rows], device=self._device)
        nothing = torch.zeros(len(self.card.target), device=self._device)
        logits = torch.stack([nothing if row is None else row for row in rows])
        return Prediction(
            logits, [prefix.cache for prefix in prefixes], wait=lambda _, rows: odds[rows]
        )

    def _step(self, prefix: Prefix) -> Tensor | None:
        """The logits, or None for a read."""
        source, target, cache = prefix
        if cache.proposed == len(target):  # that token was not taken, as an early </s> is not
            self._decoder.clean_cache(cache.state)
        cache.state["steps"] = {"src": len(source), "tgt": len(target) + 1}
        cache.state["online"] = {"only": torch.tensor(source[-1] != EOS, device=self._device)}
        features, decision = self._decoder.extract_features(
            torch.tensor([[EOS, *target]], device=self._device),
            {"encoder_out": [cache.memory[: len(source)]]},
            cache.state,
        )
        if decision.action == _READ:
            cache.proposed = None
            return None
        cache.proposed = len(target)
        return self._decoder.output_layer(features)[0, -1].float()
