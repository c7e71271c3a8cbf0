"""An encoder-decoder as three ONNX graphs: its encoder, its decoder, and its output layer.

The N pieces of a pass are packed into one matrix. Only for attention are they laid out as B padded
rows of Q pieces. Shapes: T keys, S source positions, H heads of width d, L decoder layers.
"""

from collections.abc import Callable, Sequence

import numpy
import torch
from onnxruntime import InferenceSession
from torch import Tensor, nn

from simulwait.networks.kernels.graph import Graph
from simulwait.pretrained.layers import Block, Layers, Stack

_HIDDEN = -1e9  # the bias of a key that may not be seen


class _Pass:
    """Builds one stack. Its inputs are ``x`` [N, D]; ``padded`` [B, Q] and ``packed`` [N], which
    index either layout by the other; and ``relation`` [B, Q, T], a row of ``Stack.relative``
    or −1 for a key that is hidden."""

    def __init__(self, layers: Layers, stack: Stack, int8: bool) -> None:
        self.graph, self._layers, self._stack = Graph(int8), layers, stack
        graph, hidden = self.graph, torch.full_like(stack.relative[:1], _HIDDEN)
        self._padded, self._packed, relation = (
            graph.input(name, numpy.int64) for name in ("padded", "packed", "relation")
        )
        bias = graph("Gather", torch.cat([stack.relative, hidden]), relation)
        self._bias = graph("Transpose", bias, perm=[0, 3, 1, 2])
        self.x = graph.norm(stack.first_norm, graph.input("x"))

    def _project(self, block: Block, count: int) -> str:
        """Projects the queries and, if ``count`` is 3, the keys and the values."""
        weight, bias = _joined(block.inputs[:count])
        if self._layers.scales_queries:
            width = block.inputs[0].out_features
            for part in weight, bias:
                part[:width] *= (width / self._stack.heads) ** -0.5
        return self.graph.linear(self._normed(block), weight, bias)

    def _heads(self, x: str, count: int) -> list[str]:
        """[N, count · H · d] -> ``count`` tensors [B, H, Q, d]."""
        graph, heads = self.graph, self._stack.heads
        rows = graph("Reshape", graph("Gather", x, self._padded), [0, 0, count * heads, -1])
        return graph.split(graph("Transpose", rows, perm=[0, 2, 1, 3]), count, axis=1)

    def _attend(self, block: Block, query: str, key: str, value: str, bias: str) -> str:
        graph = self.graph
        scores = graph("MatMul", query, graph("Transpose", key, perm=[0, 1, 3, 2]))
        weights = graph("Softmax", graph("Add", scores, bias))
        rows = graph("Transpose", graph("MatMul", weights, value), perm=[0, 2, 1, 3])
        self._add(block, self._pack(rows, axis=2))
        return weights

    def _pack(self, rows: str, axis: int) -> str:
        return self.graph("Gather", self.graph("Flatten", rows, axis=axis), self._packed)

    def _normed(self, block: Block) -> str:
        return self.graph.norm(block.norm, self.x) if self._layers.norms_first else self.x

    def _add(self, block: Block, inner: str, signed: bool = True) -> None:
        graph = self.graph
        x = graph("Add", self.x, graph.linear(inner, *_joined([block.output]), signed=signed))
        self.x = x if self._layers.norms_first else graph.norm(block.norm, x)

    def attend_to_itself(self, block: Block, past: Sequence[str] = ()) -> str:
        """Returns the new queries, keys and values [N, 3 · H · d]."""
        query, *new = self._heads(projected := self._project(block, 3), 3)
        if past:
            new = [self.graph("Concat", *pair, axis=2) for pair in zip(past, new, strict=True)]
        self._attend(block, query, new[0], new[1], self._bias)
        return projected

    def attend_to_source(self, block: Block, key: str, value: str, bias: str) -> str:
        """Returns the heads' weights [B, H, Q, S]."""
        (query,) = self._heads(self._project(block, 1), 1)
        return self._attend(block, query, key, value, bias)

    def aligned(self, attentions: list[str]) -> str:
        """The sum [N, S] of all layers' heads, each times its input in ``heads`` [L · H, 1, 1]."""
        graph = self.graph
        weighted = graph("Mul", graph("Concat", *attentions, axis=1), graph.input("heads"))
        return self._pack(graph("ReduceSum", weighted, [1], keepdims=0), axis=2)

    def feed_forward(self, block: Block) -> None:
        graph, name = self.graph, self._layers.activation
        inner = graph.linear(self._normed(block), *_joined(block.inputs))
        inner, *gate = graph.split(inner, len(block.inputs), axis=1)
        if name in ("swish", "silu"):
            inner = graph("Mul", inner, graph("Sigmoid", inner))
        elif name == "relu":
            inner = graph("Relu", inner)
        else:
            inner = graph("Gelu", inner, approximate="tanh" if name == "gelu_new" else "none")
        inner = graph("Mul", inner, *gate) if gate else inner
        self._add(block, inner, signed=bool(gate) or name != "relu")

    def result(self) -> str:
        return self.graph.norm(self._stack.last_norm, self.x)


def _joined(linears: Sequence[nn.Linear]) -> tuple[Tensor, Tensor]:
    biases = [torch.zeros(p.out_features) if p.bias is None else p.bias.data for p in linears]
    return torch.cat([linear.weight.data for linear in linears]), torch.cat(biases)


def sessions(read: Callable[[], Layers], int8: bool, threads: int) -> list[InferenceSession]:
    """The encoder, the decoder and the output layer. The weights are read anew for each, so that
    only a part of them is in memory in fp32."""

    def session(build: Callable[[Layers, bool], tuple[Graph, list[str]]]) -> InferenceSession:
        graph, outputs = build(read(), int8)
        return graph.session(outputs, threads)

    return list(map(session, (_output, _decoder, _encoder)))[::-1]


def _encoder(layers: Layers, int8: bool) -> tuple[Graph, list[str]]:
    """Gives each decoder layer's keys and values of the source [N, 2L · H · d]."""
    built = _Pass(layers, layers.encoder, int8)
    for attention, feed_forward in layers.encoder.layers:
        built.attend_to_itself(attention)
        built.feed_forward(feed_forward)
    known = _joined([part for _, cross, _ in layers.decoder.layers for part in cross.inputs[1:]])
    return built.graph, [built.graph.linear(built.result(), *known)]


def _decoder(layers: Layers, int8: bool) -> tuple[Graph, list[str]]:
    """Also takes the ``store`` [slots · 2L · H, d] of keys and values, and the slots there of the
    ``past`` [B, T − Q] and of the ``source`` [B, S], padded with 0. Gives the states [N, D], their
    attention [N, S], and their keys and values [N, 2L · H · d]."""
    built, heads = _Pass(layers, layers.decoder, int8), layers.decoder.heads
    graph, known, attentions = built.graph, [], []
    store = graph.input("store")
    past, source = (
        graph("Unsqueeze", graph.input(name, numpy.int64), [1]) for name in ("past", "source")
    )
    bias = graph("Where", graph("Equal", graph("Unsqueeze", source, [1]), 0), _HIDDEN, 0.0)
    rows = numpy.arange(2 * len(layers.decoder.layers) * heads).reshape(-1, 2, heads, 1)
    for offsets, (self_attention, cross, feed_forward) in zip(
        rows, layers.decoder.layers, strict=True
    ):
        before, (key, value) = (
            [graph("Gather", store, graph("Add", graph("Mul", s, rows.size), o)) for o in offsets]
            for s in (past, source)
        )
        known += graph.split(built.attend_to_itself(self_attention, before), 3, axis=1)[1:]
        attentions.append(built.attend_to_source(cross, key, value, bias))
        built.feed_forward(feed_forward)
    return graph, [built.result(), built.aligned(attentions), graph("Concat", *known, axis=1)]


def _output(layers: Layers, int8: bool) -> tuple[Graph, list[str]]:
    """The states ``x`` [N, D] -> logits [N, V], up to a constant in each row.

    T5's states have a few huge columns, whose weights are tiny. Each column is therefore rescaled.
    Without that, rounding to 8 bits changes the best piece at one step in thirty.
    """
    graph, weight = Graph(int8), layers.output - layers.output.mean(dim=0)
    spread = weight.std(dim=0).clamp_(min=1e-20)
    x = graph("Mul", graph.input("x"), spread)
    return graph, [graph.linear(x, weight.div_(spread), layers.output_bias)]
