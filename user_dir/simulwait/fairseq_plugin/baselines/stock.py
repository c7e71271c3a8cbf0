"""A stock fairseq Transformer, which was trained on whole sentences, as a ``Model``.

Its encoder looks both ways, so each source prefix is encoded afresh. The decoder's keys and values
are kept from step to step for as long as nothing new is read.

Shapes: B sentences, S source positions, D the width.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from fairseq.models.transformer import TransformerModelBase
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from simulwait.core.errors import InputError
from simulwait.core.model import Prediction, Prefix
from simulwait.networks.card import Card
from simulwait.networks.info import NetworkInfo
from simulwait.text.symbols import EOS, PAD


class _Step(NamedTuple):
    """What the decoder knows of a batch after one step."""

    memory: Tensor  # [S, B, D]
    padding: Tensor  # [B, S]
    state: dict[str, dict[str, Tensor | None]]  # fairseq's incremental state


class _Cache(NamedTuple):
    step: _Step
    row: int
    source: Sequence[int]
    written: int


def check_stock(kind: type, name: str) -> None:
    """Refuses a stock model that is no Transformer. ``name`` is the model's, for the message."""
    if not issubclass(kind, TransformerModelBase):
        raise InputError(
            f"{name}: is fairseq's {kind.__name__}; of fairseq's own models, only a Transformer "
            "can follow a policy"
        )


class StockModel(NetworkInfo):
    """It takes every policy that needs no learned wait."""

    def __init__(self, card: Card, module: Any) -> None:
        super().__init__(card)
        self._encoder, self._decoder = module.encoder, module.decoder
        if self._decoder.adaptive_softmax:
            raise InputError("a Transformer with an adaptive softmax cannot follow a policy")
        self._device = next(module.parameters()).device
        # The last layer but one is known to align best (Garg et al. 2019).
        self._aligning = max(0, len(self._decoder.layers) - 2)

    def prefetch(self, sources: Sequence[Sequence[int]], caches: Sequence[Any]) -> Sequence[Any]:
        return caches

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        """Prefixes go together if they are equally long, and go on from the same step or none."""
        groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for n, (source, target, cache) in enumerate(prefixes):
            goes_on = cache and cache.source == source and cache.written + 1 == len(target)
            groups[id(cache.step) if goes_on else 0, len(target)].append(n)
        width = max(len(prefix.source) for prefix in prefixes)
        features = torch.empty(len(prefixes), self._decoder.output_embed_dim, device=self._device)
        attention = torch.zeros(len(prefixes), width + 1, device=self._device)
        caches: list[Any] = [None] * len(prefixes)
        for (goes_on, written), rows in groups.items():
            group = [prefixes[n] for n in rows]
            step = self._selected(group) if goes_on else self._encoded(group)
            top, weights = self._decode(step, group, start=written if goes_on else 0)
            features[rows] = top.float()
            attention[rows, : min(weights.size(1), width + 1)] = weights[:, : width + 1].float()
            for row, n in enumerate(rows):
                caches[n] = _Cache(step, row, prefixes[n].source, written)
        read = torch.tensor([len(prefix.source) for prefix in prefixes], device=self._device)
        is_read = torch.arange(width + 1, device=self._device) < read.unsqueeze(1)
        logits = self._decoder.output_layer(features.to(top.dtype)).float()
        return Prediction(logits, caches, features, lambda: attention * is_read)

    def _encoded(self, group: Sequence[Prefix]) -> _Step:
        """The model has only seen sources that end in ``</s>``, so a prefix gets one too."""
        rows = [[*source, EOS] if source[-1] != EOS else source for source, _, _ in group]
        tokens = pad_sequence(list(map(torch.tensor, rows)), True, PAD).to(self._device)
        return _Step(self._encoder(tokens)["encoder_out"][0], tokens == PAD, {})

    def _selected(self, group: Sequence[Prefix]) -> _Step:
        """A copy of the step for these rows. The step itself stays, so a search can branch."""
        step, rows = group[0].cache.step, [prefix.cache.row for prefix in group]
        is_whole = rows == list(range(len(step.padding)))
        index = torch.tensor(rows, device=self._device)

        def select(x: Any, dim: int = 0) -> Any:
            return x if is_whole or x is None else x.index_select(dim, index)

        state = {
            layer: {k: select(x) for k, x in kept.items()} for layer, kept in step.state.items()
        }
        return _Step(select(step.memory, 1), select(step.padding), state)

    def _decode(self, step: _Step, group: Sequence[Prefix], start: int) -> tuple[Tensor, Tensor]:
        """Feeds the target from position ``start``. fairseq's own decoder can keep its keys and
        values only if it is fed one token at a time. Returns the top state and the attention."""
        decoder = self._decoder
        tokens = torch.tensor([[EOS, *target] for _, target, _ in group], device=self._device)
        x = decoder.embed_scale * decoder.embed_tokens(tokens[:, start:])
        x = decoder.project_in_dim(x) if decoder.project_in_dim else x
        x = x + decoder.embed_positions(tokens)[:, start:] if decoder.embed_positions else x
        x = (decoder.layernorm_embedding(x) if decoder.layernorm_embedding else x).transpose(0, 1)
        future = None if start else decoder.buffered_future_mask(x)
        for n, layer in enumerate(decoder.layers):
            aligns = n == self._aligning
            x, weights, _ = layer(
                x, step.memory, step.padding, step.state, self_attn_mask=future, need_attn=aligns
            )
            if aligns:
                attention = weights[:, -1]
        top = decoder.layer_norm(x[-1]) if decoder.layer_norm else x[-1]
        return decoder.project_out_dim(top) if decoder.project_out_dim else top, attention
