"""A batch of requests in one of transformers' networks, with its cache from step to step."""

import inspect
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Rows = Sequence[Sequence[int]]


def _aligned(layers: Sequence[Tensor], weights: Tensor) -> Tensor:
    """The last position's attention [B, keys], from that of each layer [B, H, queries, keys]."""
    rows = zip(layers, weights.to(layers[0].device), weights.any(dim=1).tolist(), strict=True)
    parts = [heads @ layer[:, :, -1].float() for layer, heads, is_used in rows if is_used]
    return torch.stack(parts).sum(dim=0).cpu()


class _Steps:
    """``weights`` are those of ``Alignment``. Without them, no attention is asked for."""

    def __init__(self, network: Any, weights: Tensor | None) -> None:
        self._network, self._weights = network, weights
        self._cache: Any = None

    def _step(self, **inputs: Any) -> tuple[Tensor, Any]:
        """The last position's logits [B, V], and the network's whole output."""
        attends = self._weights is not None
        output = self._network(
            **inputs, output_attentions=attends, cache=self._cache, use_cache=True
        )
        self._cache = output.cache
        return output.logits[:, -1].float(), output

    def keep(self, rows: Tensor) -> None:
        self._cache.reorder_cache(rows)


class EncoderDecoderSteps(_Steps):
    """The steps of an encoder-decoder. The decoder's inputs must be equally long."""

    def __init__(self, network: Any, sources: Rows, weights: Tensor | None) -> None:
        super().__init__(network, weights)
        ids = pad_sequence(list(map(torch.tensor, sources)), True, -1).to(network.device)
        self._mask = ids >= 0
        encoded = network.get_encoder()(input_ids=ids.clamp(min=0), attention_mask=self._mask)
        self._memory = encoded.last_hidden_state

    def __call__(self, pieces: Rows) -> tuple[Tensor, Tensor | None]:
        """The logits [B, V] after ``pieces``, and each row's attention from its source's start."""
        logits, output = self._step(
            decoder_input_ids=torch.tensor(pieces, device=self._mask.device),
            encoder_outputs=(self._memory,),
            attention_mask=self._mask,
        )
        if self._weights is None:
            return logits, None
        return logits, _aligned(output.cross_attentions, self._weights)

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        self._mask, self._memory = self._mask[rows], self._memory[rows]


def takes_padding(network: Any) -> bool:
    """Whether a language model can skip positions in the middle of its input. One with a recurrent
    state or a sliding window cannot."""
    layers = transformers.DynamicCache(config=network.config).layers
    is_plain = all(type(layer) is transformers.DynamicLayer for layer in layers)
    has_positions = "position_ids" in inspect.signature(network.forward).parameters
    return is_plain and has_positions


class PromptCache:
    """The keys and values of the last prompt's start. The next prompt mostly begins alike."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._kept: tuple[list[int], list[tuple[Tensor, Tensor]]] = [], []

    def of_shared_start(self, rows: Rows) -> tuple[int, Any]:
        """How many pieces the rows share before their last, and a cache of them for each row."""
        start = _shared_start([row[:-1] for row in rows])
        known, layers = self._kept
        size = len(_shared_start([start, known]))
        layers = [(keys[:, :, :size], values[:, :, :size]) for keys, values in layers if size]
        if size < len(start):
            cache = transformers.DynamicCache(layers or None)
            ids = torch.tensor([start[size:]], device=self._network.device)
            self._network.get_decoder()(input_ids=ids, cache=cache, use_cache=True)
            layers = [(layer.keys, layer.values) for layer in cache.layers]
            self._kept = start, layers
        copies = [[part.expand(len(rows), -1, -1, -1) for part in pair] for pair in layers]
        return len(start), transformers.DynamicCache(copies or None)


def _shared_start(rows: Rows) -> list[int]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
    return [column[0] for column in columns]


class LanguageModelSteps(_Steps):
    """The steps of a language model.

    With a ``PromptCache``, the rows may differ in length: they are padded after their shared start.
    Without one, they must be equally long.
    """

    def __init__(self, network: Any, prompts: PromptCache | None, weights: Tensor | None) -> None:
        super().__init__(network, weights)
        self._prompts, self._mask = prompts, torch.zeros(0)

    def __call__(self, pieces: Rows) -> tuple[Tensor, list[Tensor] | None]:
        """The logits [B, V] after ``pieces``, and each row's attention from its prompt's start."""
        device, shared = self._network.device, 0
        if self._cache is None:
            if self._prompts:
                shared, self._cache = self._prompts.of_shared_start(pieces)
            self._mask = torch.ones(len(pieces), shared, dtype=torch.bool, device=device)
        ids = pad_sequence([torch.tensor(row[shared:]) for row in pieces], True, -1, "left")
        self._mask = torch.cat([self._mask, (ids >= 0).to(device)], dim=1)
        places = self._mask.cumsum(dim=1)[:, -ids.size(1) :].sub(1).clamp(min=0)
        logits, output = self._step(
            input_ids=ids.clamp(min=0).to(device),
            **{"attention_mask": self._mask, "position_ids": places} if self._prompts else {},
        )
        if self._weights is None:
            return logits, None
        # The keys of a sliding window are the last ones.
        width, real = self._mask.size(1), self._mask.cpu()
        layers = [_widened(layer[:, :, -1:], width) for layer in output.attentions]
        rows = zip(_aligned(layers, self._weights), real, strict=True)
        return logits, [row[kept] for row, kept in rows]

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        self._mask = self._mask[rows]


def _widened(attention: Tensor, width: int) -> Tensor:
    return torch.nn.functional.pad(attention, (width - attention.size(-1), 0))
