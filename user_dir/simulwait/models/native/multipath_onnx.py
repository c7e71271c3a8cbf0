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

from simulwait.models.native.backbone import Cell, State
from simulwait.models.native.kernels.graph import Graph
from simulwait.models.native.multipath import DecodingMultipath
from simulwait.models.native.multipath_transformer import MultipathTransformer, frequencies

_MOST_ROWS = 64  # torch's products are as fast from here, and use all threads
_HIDDEN = -1e30


class _Builder:
    def __init__(self, model: MultipathTransformer) -> None:
        self.graph, self._size = Graph(), model.size

    def linear(self, layer: Any, x: str) -> str:
        return self.graph.linear(x, layer.weight, layer.bias)

    def bias(self, allowed: str) -> str:
        return self.graph("Unsqueeze", self.graph("Where", allowed, 0.0, _HIDDEN), [1])

    def finish(self, layer: Any, x: str, query: str, known: str, bias: str) -> str:
        graph, heads, width = self.graph, self._size.heads, self._size.width
        query, key, value = (
            graph("Transpose", graph("Reshape", part, [0, 0, heads, width // heads]), perm=order)
            for part, order in zip(
                [query, *graph.split(known, 2, axis=2)],
                ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]),
                strict=True,
            )
        )
        scores = graph("Mul", graph("MatMul", query, key), (width // heads) ** -0.5)
        mixed = graph("MatMul", graph("Softmax", graph("Add", scores, bias)), value)
        mixed = graph("Reshape", graph("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])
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
        x = graph("Add", x, graph("Concat", graph("Sin", angles), graph("Cos", angles), axis=2))
        bias = self.bias(graph.input("allowed", numpy.bool_))
        for n, layer in enumerate(layers):
            query, *new = graph.split(self.linear(layer.project, graph.norm(layer.norm, x)), 3, 2)
            known = graph("Concat", *new, axis=2)
            caches.append(graph("Concat", graph.input(f"cache{n}"), known, axis=1))
            x = self.finish(layer, x, query, caches[-1], bias)
        return x, caches

    def session(self, *outputs: str) -> Any:
        return self.graph.session(list(outputs), most_threads=1)


def _run(session: Any, **inputs: numpy.ndarray) -> list[Tensor]:
    return list(map(torch.from_numpy, session.run(None, inputs)))


class OnnxTransformer(DecodingMultipath):
    def __init__(self, model: MultipathTransformer) -> None:
        super().__init__(model)
        self._plain = model

    @cached_property
    def _encoder(self) -> Any:
        model, built = self._plain, _Builder(self._plain)
        x, caches = built.causal(model.source_embedding, model.encoder)
        x = built.graph.norm(model.encoder_norm, x)
        memory = built.graph("Concat", x, built.linear(model.keys_and_values, x), axis=2)
        return built.session(memory, *caches)

    @cached_property
    def _decoder(self) -> Any:
        built = _Builder(self._plain)
        x, caches = built.causal(self._plain.target_embedding, self._plain.decoder)
        return built.session(built.graph("Flatten", x), *caches)

    @cached_property
    def _joint(self) -> Any:
        model, built = self._plain, _Builder(self._plain)
        graph, width = built.graph, model.size.width
        last, memory = graph.input("last"), graph.input("memory")
        bias = built.bias(graph.input("read", numpy.bool_))
        x = graph("Add", graph.input("prefix"), built.linear(model.last_read, last))
        x = graph("Unsqueeze", x, [1])
        for n, layer in enumerate(model.joint):
            known = graph("Slice", memory, [(1 + 2 * n) * width], [(3 + 2 * n) * width], [2])
            query = built.linear(layer.project, graph.norm(layer.norm, x))
            x = built.finish(layer, x, query, known, bias)
        hidden = graph("Flatten", graph.norm(model.joint_norm, x))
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
        (batch, new), width = tokens.shape, self._plain.size.width
        caches: Sequence[Any] = [cache.numpy() for cache in state[1:]]
        caches = caches or [numpy.zeros((batch, 0, 2 * width), numpy.float32)] * layers
        real = numpy.concatenate([state[0].numpy(), real], axis=1) if state else real
        allowed, size = real[:, None], real.shape[1]
        x, *after = _run(
            session,
            tokens=tokens.numpy(),
            positions=real.cumsum(axis=1, dtype=numpy.float32)[:, -new:, None] - 1,
            allowed=allowed & numpy.tri(new, size, size - new, bool) if new > 1 else allowed,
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
        logits, features = _run(
            self._joint,
            prefix=prefix.numpy(),
            memory=rows,
            last=rows[numpy.arange(len(rows)), counts - 1, : self._plain.size.width],
            read=numpy.arange(rows.shape[1]) < counts[:, None, None],
        )
        return logits, features

    def _wait(self, cell: Cell, logits: Tensor, log_price: float) -> Tensor:
        if len(logits) > _MOST_ROWS:
            return super()._wait(cell, logits, log_price)
        places = [
            (math.log(i), math.log1p(j), math.asinh((i - j) / 2), log_price + 1.5)
            for i, j in zip(cell.read.tolist(), cell.written.tolist(), strict=True)
        ]
        inputs = {"logits": logits.numpy(), "features": cell.features.numpy()}
        return _run(self._head, places=numpy.array(places, numpy.float32), **inputs)[0]
