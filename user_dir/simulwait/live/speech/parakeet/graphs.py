"""Parakeet as ONNX graphs in int8. The encoder's layers reuse the states of earlier frames.

Shapes: N new frames, T earlier frames, B hypotheses, H heads of width d, and D = H · d.
Each layer is a graph of its own, so that only one layer's weights are ever in memory in fp32.
"""

from collections.abc import Callable
from typing import Any

import numpy
import torch
from onnxruntime import InferenceSession
from torch import Tensor

from simulwait.networks.kernels.graph import Graph

MOST_FRAMES = 400  # T + N
_END = 2**31  # of a slice
_BATCH_NORM_EPSILON = 1e-5

Weights = Callable[[str], Tensor | None]  # A weight by its name in transformers, if there is one.


class _Builder:
    """A graph of the modules whose names begin with ``prefix``."""

    def __init__(self, weights: Weights, prefix: str = "") -> None:
        self.graph, self._weights, self._prefix = Graph(int8=True), weights, prefix

    def __getitem__(self, name: str) -> Tensor:
        if (weight := self._weights(self._prefix + name)) is None:
            raise LookupError(f"its weights lack {self._prefix}{name}")
        return weight

    def bias(self, module: str) -> Tensor:
        bias = self._weights(f"{self._prefix}{module}.bias")
        return torch.zeros(len(self[f"{module}.weight"])) if bias is None else bias

    def linear(self, module: str, x: str, signed: bool = True) -> str:
        return self.graph.linear(x, self[f"{module}.weight"].flatten(1), self.bias(module), signed)

    def linear_of_silu(self, module: str, x: str) -> str:
        return self.graph.linear_of_silu(x, self[f"{module}.weight"].flatten(1), self.bias(module))

    def norm(self, module: str, x: str) -> str:
        return self.graph("LayerNormalization", x, self[f"{module}.weight"], self.bias(module))

    def gated(self, x: str, gate: str) -> str:
        return self.graph("Mul", x, self.graph("Sigmoid", gate))

    def session(self, outputs: list[str], threads: int) -> InferenceSession:
        return self.graph.session(outputs, threads, keeps_memory=False)


def subsampling(weights: Weights, config: Any, threads: int) -> InferenceSession:
    """Turns ``features`` [8N, mels] into the states [N, D] that the first layer takes."""
    net = _Builder(weights, "encoder.subsampling.")
    graph, padding = net.graph, (config.subsampling_conv_kernel_size - 1) // 2
    halving = {"strides": [config.subsampling_conv_stride] * 2, "pads": [padding] * 4}

    def convolved(n: int, x: str, **attributes: Any) -> str:
        return graph("Conv", x, net[f"layers.{n}.weight"], net.bias(f"layers.{n}"), **attributes)

    x = graph("Relu", convolved(0, graph("Unsqueeze", graph.input("features"), [0, 1]), **halving))
    for n in range(2, 3 * config.subsampling_factor.bit_length() - 4, 3):
        x = convolved(n, x, group=config.subsampling_conv_channels, **halving)
        x = graph("Relu", convolved(n + 1, x))
    x = graph("Flatten", graph("Transpose", x, perm=[0, 2, 1, 3]), axis=2)
    scale = config.hidden_size**0.5 if config.scale_input else 1.0
    return net.session([graph("Mul", net.linear("linear", x, signed=False), scale)], threads)


def layer(weights: Weights, config: Any, number: int, threads: int) -> InferenceSession:
    """A Conformer layer. It takes the states ``x`` [N, D], and the ``keys``, the ``values`` and the
    convolution's inputs, ``gated``, of the earlier frames, each [T, D]. It gives the new states,
    and those three of the new frames."""
    net = _Builder(weights, f"encoder.layers.{number}.")
    graph = net.graph
    x = _with_feed_forward(net, 1, graph.input("x"))
    attended, keys, values = _attention(net, net.norm("norm_self_att", x), config)
    x = graph("Add", x, attended)
    convolved, gated = _convolution(net, net.norm("norm_conv", x))
    x = _with_feed_forward(net, 2, graph("Add", x, convolved))
    return net.session([net.norm("norm_out", x), keys, values, gated], threads)


def _with_feed_forward(net: _Builder, n: int, x: str) -> str:
    inner = net.linear(f"feed_forward{n}.linear1", net.norm(f"norm_feed_forward{n}", x))
    added = net.linear_of_silu(f"feed_forward{n}.linear2", inner)
    return net.graph("Add", x, net.graph("Mul", added, 0.5))


def _attention(net: _Builder, x: str, config: Any) -> tuple[str, str, str]:
    graph, heads = net.graph, config.num_attention_heads
    query, key, value = (net.linear(f"self_attn.{part}_proj", x) for part in "qkv")
    keys = graph("Concat", graph.input("keys"), key, axis=0)
    values = graph("Concat", graph.input("values"), value, axis=0)
    by_distance = _distance_scores(net, query, graph("Shape", keys, end=1), heads)
    query = graph("Add", query, net["self_attn.bias_u"].flatten())
    *batch, bias = (graph("Unsqueeze", part, [0]) for part in (query, keys, values, by_distance))
    inner = graph("MultiHeadAttention", *batch, "", "", bias, num_heads=heads)
    return net.linear("self_attn.o_proj", graph("Squeeze", inner, [0])), key, value


def _distance_scores(net: _Builder, query: str, frames: str, heads: int) -> str:
    """The part of the attention's scores [H, N, T + N] that comes from relative positions."""
    graph, projection = net.graph, net["self_attn.relative_k_proj.weight"]
    width = len(projection)
    distances = torch.arange(MOST_FRAMES - 1, -MOST_FRAMES - 1, -1)
    angles = distances[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    table = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1) @ projection.T
    table = table.unflatten(1, (heads, -1)).transpose(0, 1) * (width / heads) ** -0.5
    new = graph("Shape", query, end=1)
    # These are the distances from T + N − 1 down to −N.
    span = graph("Sub", [MOST_FRAMES], frames), graph("Add", [MOST_FRAMES], new)
    query = graph("Add", graph("Reshape", query, [0, heads, -1]), net["self_attn.bias_v"])
    query = graph("Transpose", query, perm=[1, 0, 2])
    scores = graph("FusedMatMul", query, graph("Slice", table, *span, [1]), transB=1)
    # Row i needs its scores from column N − 1 − i on. Rows that are one shorter give that shift.
    flat = graph("Slice", graph("Flatten", scores, axis=1), graph("Sub", new, 1), [-1], [1])
    rows = graph("Reshape", flat, graph("Concat", [heads], new, [-1], axis=0))
    return graph("Slice", rows, [0], frames, [2])


def _convolution(net: _Builder, x: str) -> tuple[str, str]:
    """The batch norm is folded into the depthwise convolution, which is a sum of shifted rows."""
    graph, kernel = net.graph, net["conv.depthwise_conv.weight"].squeeze(1).T
    gated = net.gated(*graph.split(net.linear("conv.pointwise_conv1", x), 2, axis=1))
    scale = net["conv.norm.weight"] / (net["conv.norm.running_var"] + _BATCH_NORM_EPSILON).sqrt()
    bias = (net.bias("conv.depthwise_conv") - net["conv.norm.running_mean"]) * scale
    reach, terms = len(kernel) // 2, []
    zeros, before = torch.zeros_like(kernel[:reach]), graph.input("gated")
    before = graph("Concat", zeros, graph("Slice", before, [-reach], [_END]), axis=0)
    rows = graph("Concat", graph("Slice", before, [-reach], [_END]), gated, zeros, axis=0)
    for n, weight in enumerate(kernel * scale):
        terms.append(graph("Mul", graph("Slice", rows, [n], [n - 2 * reach or _END]), weight))
    inner = graph("Add", graph("Sum", *terms), bias + net.bias("conv.norm"))
    return net.linear_of_silu("conv.pointwise_conv2", inner), gated


def projector(weights: Weights, threads: int) -> InferenceSession:
    """Turns the last layer's states ``x`` [N, D] into the frames that the joint network takes."""
    net = _Builder(weights)
    return net.session([net.linear("encoder_projector", net.graph.input("x"))], threads)


def predictor(weights: Weights, layers: int) -> InferenceSession:
    """A step of the LSTM that reads the text. It takes ``tokens`` [B] and a ``state`` for each,
    and gives the predictions for the joint network, and the next states."""
    net = _Builder(weights, "decoder.")
    graph, following = net.graph, []
    x = graph.rows(net["embedding.weight"], graph.input("tokens", numpy.int64))
    state = graph.split(graph.input("state"), 2 * layers, axis=1)
    for n, (hidden, cell) in enumerate(zip(state[::2], state[1::2], strict=True)):
        sums = (
            graph.linear(part, net[f"lstm.weight_{kind}_l{n}"], net[f"lstm.bias_{kind}_l{n}"])
            for kind, part in (("ih", x), ("hh", hidden))
        )
        entering, kept, candidate, leaving = graph.split(graph("Add", *sums), 4, axis=1)
        cell = graph("Add", net.gated(cell, kept), net.gated(graph("Tanh", candidate), entering))
        x = net.gated(graph("Tanh", cell), leaving)
        following += [x, cell]
    outputs = [net.linear("decoder_projector", x), graph("Concat", *following, axis=1)]
    return net.session(outputs, 1)


def joint(weights: Weights, tokens: int) -> InferenceSession:
    """Takes the ``sums`` of B frames and predictions. Gives the log-probabilities of the tokens,
    the blank among them, and those of the durations."""
    net = _Builder(weights, "joint.")
    graph = net.graph
    logits = net.linear("head", graph("Relu", graph.input("sums")), signed=False)
    parts = (graph("Slice", logits, [a], [b], [1]) for a, b in ((0, tokens), (tokens, _END)))
    return net.session([graph("LogSoftmax", part) for part in parts], 1)
