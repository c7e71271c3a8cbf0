"""Whisper as ONNX graphs in int8, which reuse the keys and values of earlier passes.

Shapes: N new states or tokens, T earlier tokens, S = 1500 states, H heads of width d, D = H · d.
"""

from collections.abc import Sequence

import numpy
from onnxruntime import InferenceSession

from simulwait.live.speech.whisper.engines.weights import WhisperWeights
from simulwait.networks.kernels.graph import Graph


class _Pass:
    """Builds the encoder or the decoder. ``x`` names the states [N, D] so far."""

    def __init__(self, weights: WhisperWeights) -> None:
        self.graph, self._weights, self.x = Graph(int8=True), weights, ""
        self.heads = int(weights["encoder/num_heads"])

    def linear(self, name: str, x: str) -> str:
        return self.graph.linear(x, self._weights[f"{name}/weight"], self._weights[f"{name}/bias"])

    def normed(self, name: str) -> str:
        gamma, beta = (self._weights[f"{name}/layer_norm/{part}"] for part in ("gamma", "beta"))
        return self.graph("LayerNormalization", self.x, gamma, beta)

    def begin(self, block: str) -> str:
        return self.linear(f"{block}/linear_0", self.normed(block))

    def add(self, name: str, inner: str) -> None:
        self.x = self.graph("Add", self.x, self.linear(name, inner))

    def feed_forward(self, layer: str) -> None:
        self.add(f"{layer}/ffn/linear_1", self.graph("Gelu", self.begin(f"{layer}/ffn")))

    def by_head(self, x: str, order: Sequence[int] = (1, 0, 2)) -> str:
        """[N, D] -> [N, H, d], in another order."""
        return self.graph("Transpose", self.graph("Reshape", x, [0, self.heads, -1]), perm=order)

    def joined(self, x: str) -> str:
        return self.graph("Flatten", self.graph("Transpose", x, perm=[1, 0, 2]), axis=1)


def encoder(weights: WhisperWeights, threads: int) -> InferenceSession:
    """Encodes the N states from ``first`` [1] until ``last`` [1], from the ``features``
    [1, mels, 2S]. ``own0`` and so on are the keys and the values [S, D] of each layer. Gives those
    of the N states, and then the keys [H, d, N] and values [H, N, d] of each decoder layer."""
    built = _Pass(weights)
    graph, outputs = built.graph, list[str]()
    first, last = (graph.input(name, numpy.int64) for name in ("first", "last"))
    start = graph("Max", graph("Sub", first, 1), 0)  # the convolutions look at the neighbours
    frames = graph("Mul", start, 2), graph("Add", graph("Mul", last, 2), 1)
    x = graph("Slice", graph.input("features"), *frames, [2])
    for stride in 1, 2:
        kernel = (weights[f"encoder/conv{stride}/{part}"] for part in ("weight", "bias"))
        x = graph("Gelu", graph("Conv", x, *kernel, strides=[stride], pads=[1, 1]))
    x = graph("Transpose", graph("Squeeze", x, [0]))
    x = graph("Slice", x, graph("Sub", first, start), graph("Sub", last, start))
    places = weights["encoder/position_encodings/encodings"]
    built.x = graph("Add", x, graph("Slice", places, first, last))
    for layer in weights.layers("encoder"):
        query, *new = graph.split(built.begin(f"{layer}/self_attention"), 3, axis=1)
        rows = [query]
        for part in new:
            old = graph.input(f"own{len(outputs)}")
            before, after = graph("Slice", old, [0], first), graph("Slice", old, last, [2**31])
            rows.append(graph("Concat", before, part, after, axis=0))
            outputs.append(part)
        batch = (graph("Unsqueeze", part, [0]) for part in rows)
        inner = graph("MultiHeadAttention", *batch, num_heads=built.heads)
        built.add(f"{layer}/self_attention/linear_1", graph("Squeeze", inner, [0]))
        built.feed_forward(layer)
    states = built.normed("encoder")
    for layer in weights.layers("decoder"):
        key, value = graph.split(built.linear(f"{layer}/attention/linear_1", states), 2, axis=1)
        outputs += [built.by_head(key, (1, 2, 0)), built.by_head(value)]
    return graph.session(outputs, threads)


def decoder(
    weights: WhisperWeights, aligning: Sequence[Sequence[int]], threads: int
) -> InferenceSession:
    """Takes ``tokens`` [N] at ``positions`` [N], which see each other and the earlier ones by a
    ``mask`` [N, T + N]. ``own0`` and so on are the keys and values [H, T, d] of the earlier ones,
    and ``cross0`` and so on are those of the sound. Gives the logits after the tokens from
    ``first`` [1] on, the ``aligning`` heads' attention [heads, N, S], and the longer ``own``."""
    built, table = _Pass(weights), "decoder/embeddings/weight"
    graph, layers = built.graph, weights.layers("decoder")
    tokens, positions, first = (
        graph.input(name, numpy.int64) for name in ("tokens", "positions", "first")
    )
    mask, places = graph.input("mask"), weights["decoder/position_encodings/encodings"]
    built.x = graph("Add", graph.rows(weights[table], tokens), graph("Gather", places, positions))
    scale, own, attentions = (places.size(1) / built.heads) ** -0.5, list[str](), []
    for n, layer in enumerate(layers):
        query, *new = map(built.by_head, graph.split(built.begin(f"{layer}/self_attention"), 3, 1))
        for part in new:
            own.append(graph("Concat", graph.input(f"own{len(own)}"), part, axis=1))
        scores = graph("FusedMatMul", query, own[-2], transB=1, alpha=scale)
        inner = graph("MatMul", graph("Softmax", graph("Add", scores, mask)), own[-1])
        built.add(f"{layer}/self_attention/linear_1", built.joined(inner))
        query = built.by_head(built.begin(f"{layer}/attention"))
        key, value = (graph.input(f"cross{2 * n + part}") for part in range(2))
        attention = graph("Softmax", graph("FusedMatMul", query, key, alpha=scale))
        built.add(f"{layer}/attention/linear_2", built.joined(graph("MatMul", attention, value)))
        built.feed_forward(layer)
        if heads := [head for place, head in aligning if place == n]:
            attentions.append(graph("Gather", attention, heads))
    last = graph("Slice", built.normed("decoder"), first, [2**31])
    logits = graph.linear(last, weights["decoder/projection/weight"])
    return graph.session([logits, graph("Concat", *attentions, axis=0), *own], threads)
