"""Drives a baseline's own encoder and decoder, as a ``Backbone`` for the ``Delegated`` policy."""

from dataclasses import dataclass, field
from typing import Any, cast

import torch
from torch import Tensor

from simulwait.backbones.base import Scores, State
from simulwait.symbols import EOS, PAD, WAIT

_READ = 0


@dataclass
class _Sentence:
    fed: list[int] = field(default_factory=list)
    cache: dict[str, Any] = field(default_factory=dict)  # fairseq's incremental state


@dataclass
class _Sentences:
    """Stands in for a tensor of a ``State``: fairseq's decoder takes one sentence at a time."""

    rows: list[_Sentence]

    def index_select(self, dim: int, rows: Tensor) -> "_Sentences":
        return _Sentences([self.rows[row] for row in rows.tolist()])


class BaselineBackbone:
    def __init__(self, model: Any) -> None:
        self._encoder, self._decoder = model.encoder, model.decoder

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        """The encoder has no cache, so it takes the whole prefix again.

        One more channel of the memory marks the source's end, which the decoder must be told.
        """
        prefix = torch.cat([*(state or ()), tokens], dim=1)
        encoded = self._encoder(prefix)["encoder_out"][0].transpose(0, 1)[:, -tokens.size(1) :]
        return torch.cat([encoded, (tokens == EOS).unsqueeze(2)], dim=2), (prefix,)

    def start(self, memory: Tensor) -> State:
        return (cast(Tensor, _Sentences([_Sentence() for _ in memory])),)

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        sentences = cast(_Sentences, state[0]).rows
        rows = zip(sentences, previous.tolist(), memory, visible.tolist(), strict=True)
        logits = [self._step(sentence, token, row[:seen]) for sentence, token, row, seen in rows]
        return Scores(torch.stack(logits), state)

    def _step(self, sentence: _Sentence, token: int, memory: Tensor) -> Tensor:
        if token != WAIT:
            sentence.fed.append(token)
        online = memory[-1, -1] == 0
        cache = sentence.cache
        cache["steps"] = {"src": len(memory), "tgt": len(sentence.fed)}
        cache["online"] = {"only": online}
        features, decision = self._decoder.extract_features(
            torch.tensor([sentence.fed], device=memory.device),
            {"encoder_out": [memory[:, None, :-1]]},
            cache,
        )
        if decision.action != _READ:
            logits = self._decoder.output_layer(features)[0, -1].float()
            logits[[WAIT, PAD]] = -torch.inf
            # fairseq's own agent stops at an early </s>. Reading on gives the same words, where
            # masking it would force the model to make some up.
            if not (online and logits.argmax() == EOS):
                return logits
            self._decoder.clean_cache(cache)
        read = torch.full((len(self._decoder.dictionary),), -torch.inf, device=memory.device)
        read[WAIT] = 0
        return read
