"""A pre-norm Transformer with a causal encoder, whose decoder attends to the source only above
its last self-attention. Decoding computes each position's keys and values once."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn

from simulwait.networks.backbone import Cell, State
from simulwait.networks.kernels.attention import as_bias, attention
from simulwait.networks.lstm import Gate, GatedNetwork
from simulwait.networks.multipath import Multipath, MultipathSize


@dataclass(frozen=True)
class TransformerSize(MultipathSize):
    """The size of a multipath Transformer. Its ``joint_layers`` attend to the source."""

    joint_layers: int
    ffn_width: int
    heads: int


@lru_cache
@torch.inference_mode(False)
def frequencies(count: int, device: torch.device) -> Tensor:
    """The frequencies of the position encoding, from 1 down towards 1/10,000."""
    return 1e-4 ** (torch.arange(count, device=device) / count)


class _Layer(nn.Module):
    """The weights of an attention, and of the feed-forward network after it."""

    def __init__(self, size: TransformerSize, projections: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size.width)
        self.project = nn.Linear(size.width, projections * size.width)
        self.merge = nn.Linear(size.width, size.width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size.width),
            nn.Linear(size.width, size.ffn_width),
            nn.ReLU(inplace=True),
            nn.Linear(size.ffn_width, size.width),
        )


class MultipathTransformer(Multipath):
    """The network of ``--arch transformer_multipath`` and ``transformer_ctc_wait``."""

    size: TransformerSize

    def __init__(self, size: TransformerSize) -> None:
        super().__init__(size)
        self.encoder = nn.ModuleList(_Layer(size, 3) for _ in range(size.encoder_layers))
        self.decoder = nn.ModuleList(_Layer(size, 3) for _ in range(size.decoder_layers))
        self.joint = nn.ModuleList(_Layer(size, 1) for _ in range(size.joint_layers))
        self.encoder_norm, self.joint_norm = nn.LayerNorm(size.width), nn.LayerNorm(size.width)
        self.keys_and_values = nn.Linear(size.width, 2 * size.joint_layers * size.width)
        self.last_read = nn.Linear(size.width, size.width)

    def _placed(self, embedding: nn.Embedding, tokens: Tensor, positions: Tensor) -> Tensor:
        x = self.embed(embedding, tokens)
        angles = positions.unsqueeze(-1) * frequencies(self.size.width // 2, x.device)
        return self.drop(x + torch.cat([angles.sin(), angles.cos()], dim=-1).to(x.dtype))

    def _finish(
        self, layer: _Layer, x: Tensor, query: Tensor, known: Tensor, bias: Tensor
    ) -> Tensor:
        """``known`` has the keys and the values side by side [B, positions, 2D]."""
        (batch, new, _), heads = x.shape, self.size.heads
        query = query.view(batch, new, heads, -1).transpose(1, 2)
        key, value = known.view(batch, known.size(1), 2 * heads, -1).transpose(1, 2).chunk(2, dim=1)
        x = x + self.drop(
            layer.merge(attention(query, key, value, bias).transpose(1, 2).flatten(2))
        )
        return x + self.drop(layer.feed_forward(x))

    def _self_attention(
        self, layers: nn.ModuleList, x: Tensor, cache: State, allowed: Tensor
    ) -> tuple[Tensor, State]:
        """The cache has each layer's keys and values."""
        after, width, bias = [], self.size.width, as_bias(allowed, x)
        for n, layer in enumerate(layers):
            assert isinstance(layer, _Layer)
            query, known = layer.project(layer.norm(x)).split_with_sizes([width, 2 * width], dim=2)
            after.append(torch.cat([cache[n], known], dim=1) if cache else known)
            x = self._finish(layer, x, query, after[-1], bias)
        return x, tuple(after)

    def _causal(
        self,
        embedding: nn.Embedding,
        layers: nn.ModuleList,
        tokens: Tensor,
        state: State,
        real: Tensor | None = None,
    ) -> tuple[Tensor, State]:
        """The state is (which of the cached positions are real, *the cache). So are all of
        ``tokens``, unless ``real`` says otherwise."""
        if real is None:
            real = torch.ones_like(tokens if state else tokens[:1], dtype=torch.bool)
        real, new = torch.cat([*state[:1], real], dim=1), tokens.size(1)
        x = self._placed(embedding, tokens, real.cumsum(dim=1)[:, -new:] - 1)
        allowed = real.unsqueeze(1)
        if new > 1:
            allowed = allowed.expand(-1, new, -1).tril(real.size(1) - new)
        x, cache = self._self_attention(layers, x, state[1:], allowed)
        return x, (real.expand(len(tokens), -1), *cache)

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        x, state = self._causal(self.source_embedding, self.encoder, tokens, state or ())
        x = self.encoder_norm(x)
        known = self.keys_and_values(x)
        return torch.cat([x.to(known.dtype), known], dim=2), state

    def prefixes(self, tokens: Tensor) -> Tensor:
        return self._causal(self.target_embedding, self.decoder, tokens, ())[0]

    def extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        x, state = self._causal(
            self.target_embedding, self.decoder, token[:, None], state, moving[:, None]
        )
        return x.squeeze(1), state

    def _joint(
        self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The top layer's output, and its queries."""
        x, width = prefixes + self.drop(self.last_read(last)), self.size.width
        bias = as_bias(read, x)
        for layer, known in zip(
            self.joint, memory[..., width:].split(2 * width, dim=2), strict=True
        ):
            assert isinstance(layer, _Layer)
            query = layer.project(layer.norm(x))
            x = self._finish(layer, x, query, known, bias)
        return x, query

    def attend(self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor) -> Tensor:
        return self.joint_norm(self._joint(prefixes, last, memory, read)[0])

    def attention_scores(
        self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor
    ) -> Tensor:
        width = self.size.width
        sides = self._joint(prefixes, last, memory, read)[1], memory[..., -2 * width : -width]
        query, key = (x.unflatten(2, (self.size.heads, -1)).transpose(1, 2) for x in sides)
        return query @ key.mT / query.size(3) ** 0.5


class GatedTransformer(MultipathTransformer, GatedNetwork):
    """The same Transformer with CTC-wait's gate in place of the read head."""

    def __init__(self, size: TransformerSize) -> None:
        super().__init__(size)
        del self.head
        self.gate = Gate(2 * size.width)

    def wait_odds(self, cell: Cell, logits: Tensor, setting: float) -> Tensor:
        """The setting is a bias on the gate."""
        return self.gate.from_logits(cell.features, logits, setting)
