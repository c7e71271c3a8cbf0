"""The paper's model (eq. 5-10): uni-directional LSTMs, prefix attention and input feeding.

Shapes: B sentences, S source positions, H the decoder's width, V target types.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from simulwait.models.native.backbone import Scores, State, select
from simulwait.models.native.kernels import Kernels, attend, every_prefix, joined_gates
from simulwait.models.native.kernels.inference import InferenceKernels
from simulwait.text.symbols import EOS, WAIT

Attention = Callable[[Tensor, Tensor], Tensor]

_TIED_SCALE = 8.0


@dataclass(frozen=True)
class LstmSize:
    source_types: int
    target_types: int
    encoder_embed_dim: int = 512
    encoder_hidden_size: int = 512
    encoder_layers: int = 2
    decoder_embed_dim: int = 512
    decoder_hidden_size: int = 512
    decoder_layers: int = 2
    decoder_out_embed_dim: int = 512
    dropout: float = 0.3
    tied_output: bool = False  # the output layer's weights are the target's embeddings
    tied_source: bool = False  # and so are the source's


class LstmBase(nn.Module):
    """The embeddings, and the encoder as training runs it."""

    output: nn.Linear

    def __init__(self, size: LstmSize) -> None:
        super().__init__()
        self.size = size
        width = size.decoder_hidden_size
        self.source_embedding = nn.Embedding(size.source_types, size.encoder_embed_dim)
        self.encoder = nn.ModuleList(
            nn.LSTM(inputs, size.encoder_hidden_size, batch_first=True)
            for inputs in layer_inputs(
                size.encoder_embed_dim, size.encoder_hidden_size, size.encoder_layers
            )
        )
        # Dot attention needs the memory as wide as the decoder.
        self.bridge = (
            nn.Identity()
            if size.encoder_hidden_size == width
            else nn.Linear(size.encoder_hidden_size, width, bias=False)
        )
        self.target_embedding = nn.Embedding(size.target_types, size.decoder_embed_dim)

    def initialise(self) -> None:
        for name, parameter in self.named_parameters():
            if "embedding" in name:
                nn.init.normal_(parameter, std=0.5)  # small ones take epochs to grow
            else:
                nn.init.uniform_(parameter, -0.1, 0.1)
        if self.size.tied_output:
            self.target_embedding.weight = self.output.weight
        if self.size.tied_source:
            self.source_embedding.weight = self.output.weight

    def table(self, embedding: nn.Embedding) -> Tensor:
        """The embeddings. Tied ones are scaled, since the output layer needs small weights."""
        tied = embedding.weight is self.output.weight
        return embedding.weight * _TIED_SCALE if tied else embedding.weight

    @property
    def dropout(self) -> float:
        return self.size.dropout if self.training else 0.0

    def encode(self, source: Tensor, kernels: Kernels) -> Tensor:
        """Eq. 5: [B, S] -> [B, S, H]. Padding is on the right, so it reaches no real position."""
        x = kernels.dropout(
            functional.embedding(source, self.table(self.source_embedding)), self.dropout
        )
        for layer in self.encoder:
            x = kernels.dropout(kernels.sequence(layer, x), self.dropout)
        return self.bridge(x)


class Lstm(LstmBase):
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

    def for_decoding(self, weights: str = "fp32", feeds_wait: bool = False) -> "DecodingLstm":
        return DecodingLstm(self, InferenceKernels(weights), feeds_wait)


def layer_inputs(first: int, width: int, layers: int) -> list[int]:
    return [first] + [width] * (layers - 1)


class Layers:
    """A stack of LSTM layers over embedded tokens, a position at a time."""

    def __init__(
        self, kernels: Kernels, table: Tensor, gates: Sequence[tuple[Tensor, ...]], dropout: float
    ) -> None:
        (weight, bias), *upper = gates
        self._kernels, self._dropout = kernels, dropout
        self._first = kernels.embedded_linear(table, weight, bias, dropout)
        self._upper = [kernels.linear(*layer) for layer in upper]

    def step(self, tokens: Tensor, state: State, *fed: Tensor) -> State:
        """(h, c, h, c, ...) before and after. ``fed`` is further input to the first layer."""
        kernels = self._kernels
        after: State = kernels.cell(self._first(tokens, *fed, state[0]), state[1])
        for gates, h, c in zip(self._upper, state[2::2], state[3::2], strict=True):
            below = kernels.dropout(after[-2], self._dropout)
            after += kernels.cell(gates(torch.cat([below, h], dim=1)), c)
        return after

    def step_unless_waiting(self, tokens: Tensor, state: State, *fed: Tensor) -> State:
        """A sentence that is fed ``<wait>`` keeps its state."""
        moving = tokens != WAIT
        count = int(moving.sum()) if tokens.is_cpu else None  # a GPU is not asked
        after = state if count == 0 else self.step(tokens, state, *fed)
        if count in (0, len(tokens)):
            return after
        return tuple(torch.where(moving[:, None], a, b) for a, b in zip(after, state, strict=True))


class LstmDecoder:
    """The one definition of a decoder step, for training and for both decoders.

    ``kernels`` decides how its products are computed, never what is computed.
    """

    def __init__(self, model: Lstm, kernels: Kernels) -> None:
        self.size = model.size
        self.kernels = kernels
        self.dropout = model.dropout
        gates = [tuple(layer.parameters()) for layer in model.gates]
        self.layers = Layers(kernels, model.table(model.target_embedding), gates, self.dropout)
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


class DecodingEncoder:
    """``Backbone.encode``: the encoder, going on from a state."""

    def __init__(self, model: LstmBase, kernels: Kernels) -> None:
        gates = [joined_gates(layer) for layer in model.encoder]
        self.layers = Layers(kernels, model.table(model.source_embedding), gates, 0.0)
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
