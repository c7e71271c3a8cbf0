"""The paper's LSTMs with input feeding (§4.1), for wait-k, full sentences and the roll-out.

Shapes: B sentences, S source positions, H the decoder's width, V target types.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from simulwait.networks.backbone import Scores, State
from simulwait.networks.kernels import Kernels, attend, joined_gates
from simulwait.networks.kernels.layers import LstmLayers
from simulwait.networks.lstm import GatedLstm, LstmBase, LstmSize, layer_inputs
from simulwait.networks.lstm_decoding import DecodingEncoder
from simulwait.text.symbols import EOS

Attention = Callable[[Tensor, Tensor], Tensor]


class Lstm(LstmBase):
    """The weights of an LSTM translator whose decoder is fed its own last output."""

    def __init__(self, size: LstmSize) -> None:
        super().__init__(size)
        width, feed = size.decoder_hidden_size, size.decoder_out_embed_dim
        # One matrix a layer, over [its input; its own last output], gives the four gates.
        self.gates = nn.ModuleList(
            nn.Linear(inputs + width, 4 * width)
            for inputs in layer_inputs(size.decoder_embed_dim + feed, width, size.decoder_layers)
        )
        self.combine = nn.Linear(2 * width, feed, bias=False)  # W_c
        self.output = nn.Linear(feed, size.target_types)  # W_s
        self.initialise()


def with_input_feeding(gated: GatedLstm) -> Lstm:
    """The translator of ``gated``, with zero weights for the fed output. The gate is left out,
    and so are the weights for the last encoder state."""
    size, width = gated.size, gated.size.decoder_hidden_size
    weights = gated.state_dict() | {"combine.weight": gated.combine.weight[:, : 2 * width]}
    for n, (weight, bias) in enumerate(map(joined_gates, gated.decoder)):
        fed = weight.new_zeros(len(weight), size.decoder_out_embed_dim * (n == 0))
        weights[f"gates.{n}.weight"] = torch.cat([weight[:, :-width], fed, weight[:, -width:]], 1)
        weights[f"gates.{n}.bias"] = bias
    model = Lstm(size)
    model.load_state_dict({name: weights[name] for name in model.state_dict()})
    return model


class LstmDecoder:
    """The one definition of a decoder step, for training and for both decoders.

    ``kernels`` decides how its products are computed, never what is computed.
    """

    def __init__(self, model: Lstm, kernels: Kernels) -> None:
        self.size = model.size
        self.kernels = kernels
        self.dropout = model.dropout
        gates = [tuple(layer.parameters()) for layer in model.gates]
        self.layers = LstmLayers(kernels, model.table(model.target_embedding), gates, self.dropout)
        self.combine = kernels.linear(model.combine.weight)
        self.output = kernels.linear(model.output.weight, model.output.bias)

    def start(self, memory: Tensor) -> State:
        """(feed, h, c, h, c, ...), all zero: the encoder's last state would be a peek."""
        widths = [self.size.decoder_out_embed_dim]
        widths += [self.size.decoder_hidden_size] * 2 * self.size.decoder_layers
        return tuple(memory.new_zeros(len(memory), width) for width in widths)

    def step(self, previous: Tensor, state: State, attend: Attention, unread: Tensor) -> State:
        """Advance by one token. The new state's first tensor is what ``output`` scores."""
        return self._feed(self.layers.step(previous, state[1:], state[0]), attend, unread)  # eq. 8

    def _feed(self, layers: State, attend: Attention, unread: Tensor) -> State:
        kernels, top = self.kernels, layers[-2]  # [B, H]
        context = attend(top, unread)  # eq. 9-10
        feed = kernels.tanh(self.combine(torch.cat([context, top], dim=1)))  # eq. 7
        return kernels.dropout(feed, self.dropout), *layers


def unread_mask(memory: Tensor, visible: Tensor) -> Tensor:
    """[..., B] counts of positions read -> [..., B, S], true where attention may not look."""
    return torch.arange(memory.size(1), device=memory.device) >= visible.unsqueeze(-1)


class DecodingLstm(LstmDecoder):
    """The model as a ``Backbone``. Only the roll-out ``feeds_wait`` as a token like any other."""

    def __init__(self, model: Lstm, kernels: Kernels, feeds_wait: bool = False) -> None:
        super().__init__(model, kernels)
        self.feeds_wait = feeds_wait
        self.encode = DecodingEncoder(model, kernels)
        if isinstance(model.bridge, nn.Linear):  # then the context is too large for int8's scale
            self.combine = Kernels().linear(model.combine.weight)
        # Every sentence's first step is fed </s> and zeros, so the layers take it only once.
        feed, *state = super().start(self.encode.zero.unsqueeze(0))
        self.first = self.layers.step(torch.tensor([EOS], device=feed.device), tuple(state), feed)

    def start(self, memory: Tensor) -> State:
        return ()

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        unread = unread_mask(memory, visible)
        if state:
            step = self.layers.step if self.feeds_wait else self.layers.step_unless_waiting
            layers = step(previous, state[1:], state[0])
        else:
            layers = tuple(part.expand(len(memory), -1) for part in self.first)
        state = self._feed(layers, self.kernels.attention(memory), unread)
        logits = self.output(state[0]).float()  # eq. 6
        return Scores(logits, state, state[0], lambda: attend(memory, layers[-2], unread)[1])
