"""The multipath Transformer's steps as ONNX graphs, for a few rows on a CPU.

There, half of torch's time is its own cost for each small operation. States are laid out as in
torch, so a sentence can go from one to the other. Shapes: B rows of N new positions, T in all.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from simulwait.networks.backbone import Cell, State
from simulwait.networks.kernels.graph import Graph
from simulwait.networks.multipath import DecodingMultipath
from simulwait.networks.multipath_transformer import (
    GatedTransformer,
    MultipathTransformer,
    frequencies,
)

_MOST_ROWS = 64  # torch's products are as fast from here, and use all threads
_HIDDEN = -1e30


class _Builder:
    """A layer's input is a matrix [B · N, D], so that a product and its bias are one operation."""

    def __init__(self, model: MultipathTransformer) -> None:
        self.graph, self._size = Graph(), model.size
        heads, width = model.size.heads, model.size.width
        self._own_columns = torch.eye(heads).repeat_interleave(width // heads, dim=1)  # [H, D]
        self._bias = ""  # [B, N · H, T], or [B, 1, T]

    def linear(self, layer: Any, x: str, columns: slice = slice(None)) -> str:
        return self.graph("Gemm", x, layer.weight[columns].T, layer.bias[columns])

    def mask(self) -> None:
        """Adds the inputs that say where attention may look, and the shape (B, −1, D)."""
        self._bias = self.graph("Where", self.graph.input("allowed", numpy.bool_), 0.0, _HIDDEN)
        self.graph.input("shape", numpy.int64)

    def finish(self, layer: Any, x: str, query: str, key: str, value: str) -> str:
        """A head's query is zero outside its own columns, so keys and values stay as they lie."""
        graph, own = self.graph, self._own_columns
        query = graph("Mul", graph("Unsqueeze", query, [1]), own * own[0].sum() ** -0.5)
        scores = graph("FusedMatMul", graph("Reshape", query, "shape"), key, transB=1)
        scores = graph("Add", scores, self._bias)
        mixed = graph("Reshape", graph("MatMul", graph("Softmax", scores), value), [-1, *own.shape])
        mixed = graph("ReduceSum", graph("Mul", mixed, own), [1], keepdims=0)
        x = graph("Add", x, self.linear(layer.merge, mixed))
        norm, first, _, second = layer.feed_forward
        inner = graph("Relu", self.linear(first, graph.norm(norm, x)))
        return graph("Add", x, self.linear(second, inner))

    def causal(self, embedding: nn.Embedding, layers: nn.ModuleList) -> tuple[str, list[str]]:
        graph, width, caches = self.graph, self._size.width, []
        x = graph("Gather", embedding.weight * width**0.5, graph.input("tokens", numpy.int64))
        angles = graph(
            "Mul", graph.input("positions"), frequencies(width // 2, torch.device("cpu"))
        )
        x = graph("Add", x, graph("Concat", graph("Sin", angles), graph("Cos", angles), axis=1))
        self.mask()
        twice = graph("Mul", "shape", [1, 1, 2])
        for n, layer in enumerate(layers):
            normed = graph.norm(layer.norm, x)
            known = graph("Reshape", self.linear(layer.project, normed, slice(width, None)), twice)
            caches.append(graph("Concat", graph.input(f"cache{n}"), known, axis=1))
            query = self.linear(layer.project, normed, slice(width))
            x = self.finish(layer, x, query, *graph.split(caches[-1], 2, axis=2))
        return x, caches

    def session(self, *outputs: str) -> Any:
        return self.graph.session(list(outputs))


def _run(session: Any, **inputs: numpy.ndarray) -> list[Tensor]:
    return list(map(torch.from_numpy, session.run(None, inputs)))


class OnnxTransformer(DecodingMultipath):
    """The multipath Transformer for decoding, with its steps on ONNX Runtime."""

    def __init__(self, model: MultipathTransformer) -> None:
        super().__init__(model)
        self._plain = model

    @cached_property
    def _encoder(self) -> Any:
        model, built = self._plain, _Builder(self._plain)
        x, caches = built.causal(model.source_embedding, model.encoder)
        x = built.graph.norm(model.encoder_norm, x)
        memory = built.graph("Concat", x, built.linear(model.keys_and_values, x), axis=1)
        shape = built.graph("Mul", "shape", [1, 1, 1 + 2 * len(model.joint)])
        return built.session(built.graph("Reshape", memory, shape), *caches)

    @cached_property
    def _decoder(self) -> Any:
        built = _Builder(self._plain)
        x, caches = built.causal(self._plain.target_embedding, self._plain.decoder)
        return built.session(x, *caches)

    @cached_property
    def _joint(self) -> Any:
        model, built = self._plain, _Builder(self._plain)
        graph, last = built.graph, built.graph.input("last")
        _, *known = graph.split(graph.input("memory"), 1 + 2 * len(model.joint), axis=2)
        built.mask()
        x = graph("Add", graph.input("prefix"), built.linear(model.last_read, last))
        for layer, key, value in zip(model.joint, known[::2], known[1::2], strict=True):
            query = built.linear(layer.project, graph.norm(layer.norm, x))
            x = built.finish(layer, x, query, key, value)
        hidden = graph.norm(model.joint_norm, x)
        return built.session(
            built.linear(model.output, hidden), graph("Concat", hidden, last, axis=1)
        )

    @cached_property
    def _head(self) -> Any:
        """``certainty`` and ``ReadHead.forward``."""
        head, built = self._plain.head, _Builder(self._plain)
        graph, width = built.graph, 2 * self._plain.size.width
        log_probs = graph("LogSoftmax", graph.input("logits"))
        probs = graph("Exp", log_probs)
        top, second = graph.split(graph.several("TopK", [probs, [2]], 2)[0], 2, axis=1)
        entropy = graph("Neg", graph("ReduceSum", graph("Mul", probs, log_probs), [1]))
        certain = graph("Concat", top, second, entropy, graph("Log", top), axis=1)
        certain = graph("Sub", graph("Mul", certain, [4.0, 8, 1, 1]), [2.0, 1, 2, 0])
        features = graph("LayerNormalization", graph.input("features"), torch.ones(width))
        x = graph("Concat", features, certain, graph.input("places"), axis=1)
        weight = torch.cat([head.features.weight, head.measures.weight, head.price.weight], dim=1)
        x = graph.linear(x, weight, head.features.bias)
        for layer in list(head.decide)[1::2]:
            x = built.linear(layer, graph("Relu", x))
        return built.session(graph("Reshape", x, [-1]))

    def _causal(
        self, session: Any, layers: int, tokens: Tensor, state: State, real: numpy.ndarray
    ) -> tuple[Tensor, State]:
        (batch, new), width, heads = tokens.shape, self._plain.size.width, self._plain.size.heads
        caches: Sequence[Any] = [cache.numpy() for cache in state[1:]]
        caches = caches or [numpy.zeros((batch, 0, 2 * width), numpy.float32)] * layers
        real = numpy.concatenate([state[0].numpy(), real], axis=1) if state else real
        allowed, size = real[:, None], real.shape[1]
        if new > 1:
            allowed = allowed & numpy.tri(new, size, size - new, bool).repeat(heads, axis=0)
        x, *after = _run(
            session,
            tokens=tokens.numpy().ravel(),
            positions=real.cumsum(axis=1, dtype=numpy.float32)[:, -new:].reshape(-1, 1) - 1,
            allowed=allowed,
            shape=numpy.array([batch, -1, width]),
            **{f"cache{n}": cache for n, cache in enumerate(caches)},
        )
        return x, (torch.from_numpy(real), *after)

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        if tokens.numel() > _MOST_ROWS:
            return super().encode(tokens, state)
        layers, real = len(self._plain.encoder), numpy.ones(tokens.shape, bool)
        return self._causal(self._encoder, layers, tokens, state or (), real)

    def _extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        if len(token) > _MOST_ROWS:
            return super()._extend(token, state, moving)
        layers, real = len(self._plain.decoder), moving.numpy()[:, None]
        return self._causal(self._decoder, layers, token.unsqueeze(1), state, real)

    def _logits(self, prefix: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        if len(prefix) > _MOST_ROWS:
            return super()._logits(prefix, memory, visible)
        rows, counts = memory.numpy(), visible.numpy()
        known = rows[:1] if memory.stride(0) == 0 else rows  # The rows of a beam share one memory.
        logits, features = _run(
            self._joint,
            prefix=prefix.numpy(),
            memory=known[:, : counts.max()],
            last=rows[numpy.arange(len(rows)), counts - 1, : self._plain.size.width],
            allowed=numpy.arange(counts.max()) < counts[:, None, None],
            shape=numpy.array([len(rows), -1, self._plain.size.width]),
        )
        return logits, features

    def _wait(self, cell: Cell, logits: Tensor, setting: float) -> Tensor:
        if len(logits) > _MOST_ROWS or isinstance(self._plain, GatedTransformer):
            return super()._wait(cell, logits, setting)
        places = [
            (math.log(i), math.log1p(j), math.asinh((i - j) / 2), setting + 1.5)
            for i, j in zip(cell.read.tolist(), cell.written.tolist(), strict=True)
        ]
        inputs = {"logits": logits.numpy(), "features": cell.features.numpy()}
        return _run(self._head, places=numpy.array(places, numpy.float32), **inputs)[0]
