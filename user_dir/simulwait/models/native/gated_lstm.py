"""CTC-wait's model: the paper's LSTMs as eq. 5-10 print them, with ``<wait>`` as a gate.

There is no input feeding, and ``<wait>`` is not fed back. So the scores after i reads and j writes
depend on those two prefixes alone, and ``losses.ctc_wait`` can sum over every path.

Shapes: B sentences, S source positions, N cells, H the decoder's width, F the output layer's.
"""

from functools import cached_property, partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from simulwait.core.tensors import at_least_fp32
from simulwait.models.native.backbone import Scores, State
from simulwait.models.native.kernels import Kernels, joined_gates
from simulwait.models.native.kernels.inference import InferenceKernels
from simulwait.models.native.lstm import DecodingEncoder, Layers, LstmBase, LstmSize, layer_inputs
from simulwait.text.symbols import WAIT

_GATE_WIDTH = 128


def certainty(logits: Tensor, probs: Tensor) -> tuple[Tensor, Tensor]:
    """The normaliser of ``logits`` [N, V]; and the top probability and the entropy [N, 2]."""
    top = probs.amax(dim=1)
    normaliser = logits.amax(dim=1) - top.log()
    return normaliser, torch.stack([top, normaliser - torch.linalg.vecdot(probs, logits)], dim=1)


class Gate(nn.Module):
    """The log odds of ``<wait>``. The vocabulary's softmax shares out the rest."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = nn.Linear(features, _GATE_WIDTH)
        self.certainty = nn.Linear(2, _GATE_WIDTH, bias=False)
        self.decide = nn.Linear(_GATE_WIDTH, 1)

    def forward(self, features: Tensor, certainty: Tensor) -> Tensor:
        top, entropy = certainty.unbind(dim=1)
        measures = torch.stack([4 * top - 2, entropy / 2 - 1], dim=1).to(features.dtype)
        hidden = self.features(features) + self.certainty(measures)
        return at_least_fp32(self.decide(hidden.relu()).squeeze(1))

    def decode(self, features: Tensor, logits: Tensor, bias: float | Tensor) -> Tensor:
        """The log odds in decoding, where a ``bias`` sets the lag."""
        return self(features, certainty(logits, logits.softmax(dim=1))[1].detach()) + bias


class GatedLstm(LstmBase):
    def __init__(self, size: LstmSize) -> None:
        super().__init__(size)
        width, out = size.decoder_hidden_size, size.decoder_out_embed_dim
        self.decoder = nn.ModuleList(
            nn.LSTM(inputs, width, batch_first=True)
            for inputs in layer_inputs(size.decoder_embed_dim, width, size.decoder_layers)
        )
        # Eq. 7's W_c, over the context, the decoder's state and the last encoder state read.
        self.combine = nn.Linear(3 * width, out, bias=False)
        self.output = nn.Linear(out, size.target_types)  # W_s
        self.initialise()
        self.gate = Gate(out + width)

    def decoder_layers(self, kernels: Kernels) -> Layers:
        gates = [joined_gates(layer) for layer in self.decoder]
        return Layers(kernels, self.table(self.target_embedding), gates, 0.0)

    def for_decoding(self, weights: str = "fp32") -> "DecodingGatedLstm":
        return DecodingGatedLstm(self, InferenceKernels(weights))


def attended(prefixes: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 9-10 for ``prefixes`` [B, N, H] that see so many positions [B, N]: the input of eq. 7
    [B, N, 3H], and the attention [B, N, S]."""
    unread = torch.arange(memory.size(1), device=memory.device) >= visible.unsqueeze(2)
    scores = at_least_fp32(prefixes @ memory.mT).masked_fill(unread, -torch.inf)
    weights = scores.softmax(dim=2).to(memory.dtype)
    last = memory.gather(1, (visible - 1).unsqueeze(2).expand(-1, -1, memory.size(2)))
    return torch.cat([weights @ memory, prefixes, last], dim=2), weights


class GatedLstmCells:
    """The model as a ``CellModel``, for one batch of training."""

    def __init__(self, model: GatedLstm, kernels: Kernels) -> None:
        self._model, self._kernels = model, kernels
        self.output, self.gate = model.output, model.gate

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        return self._model.encode(tokens, self._kernels), ()

    def prefixes(self, tokens: Tensor) -> Tensor:
        """Eq. 8."""
        model, kernels = self._model, self._kernels
        x = functional.embedding(tokens, model.table(model.target_embedding))
        for layer in model.decoder:
            x = kernels.sequence(layer, kernels.dropout(x, model.dropout))
        return x

    @cached_property
    def _layers(self) -> Layers:
        return self._model.decoder_layers(self._kernels)

    def extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        size = self._model.size
        zeros = [self.output.weight.new_zeros(len(token), size.decoder_hidden_size)]
        first = tuple(zeros * 2 * size.decoder_layers)
        state = self._layers.step_unless_waiting(token.masked_fill(~moving, WAIT), state or first)
        return state[-2], state

    def join(self, prefixes: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 7."""
        model, kernels = self._model, self._kernels
        joint = attended(prefixes, memory, visible)[0]
        hidden = kernels.dropout(kernels.tanh(model.combine(joint)), model.dropout)
        return hidden, joint[..., -memory.size(2) :]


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
        wait = partial(self.gate.decode, features, logits)
        return Scores(logits, state, features, lambda: weights.squeeze(1), wait)
