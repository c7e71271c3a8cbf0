"""The paper's model as a ``Backbone``, which encodes and scores one step at a time."""

import torch
from torch import Tensor, nn

from simulwait.core.tensors import at_least_fp32
from simulwait.networks.backbone import Scores, State, select
from simulwait.networks.kernels import Kernels, every_prefix, joined_gates
from simulwait.networks.kernels.layers import LstmLayers
from simulwait.networks.lstm import GatedLstm, LstmBase, attended


class DecodingEncoder:
    """``Backbone.encode``: the encoder, going on from a state."""

    def __init__(self, model: LstmBase, kernels: Kernels) -> None:
        gates = [joined_gates(layer) for layer in model.encoder]
        self.layers = LstmLayers(kernels, model.table(model.source_embedding), gates, 0.0)
        self.kernels, self.bridge, self.size = kernels, model.bridge, model.size
        self.zero = model.source_embedding.weight.new_zeros(self.size.encoder_hidden_size)

    def __call__(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        positions = every_prefix(tokens) if state else self.kernels.distinct_prefixes(tokens)
        if state is None:
            zero = self.zero.expand(len(tokens), -1)
            state = (zero,) * 2 * self.size.encoder_layers
        memory: list[Tensor] = []
        for last, parent, of_row in positions:
            state = self.layers.step(last, select(state, parent))
            memory += select((state[-2],), of_row)
        return self.bridge(torch.stack(memory, dim=1)), select(state, of_row)


class DecodingGatedLstm:
    """The model as a ``Backbone``."""

    def __init__(self, model: GatedLstm, kernels: Kernels) -> None:
        self.size, self.gate = model.size, model.gate
        self.encode = DecodingEncoder(model, kernels)
        self.layers = model.decoder_layers(kernels)
        # After a bridge, the memory is too large for int8's scale.
        exact = isinstance(model.bridge, nn.Linear)
        self.combine = (Kernels() if exact else kernels).linear(model.combine.weight)
        self.output = kernels.linear(model.output.weight, model.output.bias)

    def start(self, memory: Tensor) -> State:
        zero = memory.new_zeros(len(memory), self.size.decoder_hidden_size)
        return (zero,) * 2 * self.size.decoder_layers

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        state = self.layers.step_unless_waiting(previous, state)
        joint, weights = attended(state[-2].unsqueeze(1), memory, visible.unsqueeze(1))
        hidden = self.combine(joint.squeeze(1)).tanh()
        logits = at_least_fp32(self.output(hidden))
        features = torch.cat([hidden, joint[:, 0, -memory.size(2) :]], dim=1)

        def wait(bias: float, rows: list[int] | slice) -> Tensor:
            return self.gate.from_logits(features[rows], logits[rows], bias)

        return Scores(logits, state, features, lambda: weights.squeeze(1), wait)
