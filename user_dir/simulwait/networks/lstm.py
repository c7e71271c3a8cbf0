"""The paper's model (eq. 5-10): uni-directional LSTMs, with ``<wait>`` as a gate.

``GatedNetwork.forward`` is the whole model, and ``GatedLstm`` has its equations. As eq. 8 prints
it, there is no input feeding, and ``<wait>`` is not fed back. So the scores after i reads and j
writes depend on those two prefixes alone, and ``losses/ctc_wait.py`` can sum over every path.

Shapes: B sentences, S source positions, J target positions, N cells, H the decoder's width, and
V target types.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from simulwait.core.tensors import at_least_fp32
from simulwait.networks.backbone import CellModel, State
from simulwait.networks.kernels import Kernels, joined_gates
from simulwait.networks.kernels.layers import LstmLayers
from simulwait.networks.kernels.training import TrainingKernels
from simulwait.text.symbols import WAIT

_GATE_WIDTH = 128
_TIED_SCALE = 8.0


class GatedNetwork(nn.Module, CellModel):
    """A CTC-wait network: a translator of prefixes, and a gate for ``<wait>``."""

    output: nn.Linear
    gate: "Gate"

    def forward(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Scores every cell (j, i), in which j pieces are written and position i is the last read.

        ``source`` is [B, S], and ``previous`` [B, J] is the target after a first ``</s>``. The
        results are the next piece's logits [B, J, S, V], and the log odds of ``<wait>`` [B, J, S].
        """
        (batch, positions), pieces = source.shape, previous.size(1)
        memory, _ = self.encode(source, None)  # eq. 5: [B, S, H]
        prefixes = self.prefixes(previous)  # eq. 8: [B, J, H]

        # Each target prefix meets each source prefix, which gives N = J · S cells.
        prefixes = prefixes.repeat_interleave(positions, dim=1)  # [B, N, H]
        visible = torch.arange(1, positions + 1, device=source.device).repeat(batch, pieces)
        hidden, last_read = self.join(prefixes, memory, visible)  # eq. 7, 9 and 10: [B, N, H]

        logits = at_least_fp32(self.output(hidden)).flatten(0, 1)  # eq. 6: [B · N, V]
        features = torch.cat([hidden, last_read], dim=2).flatten(0, 1)
        wait_odds = self.gate.from_logits(features, logits)  # [B · N]
        return logits.view(batch, pieces, positions, -1), wait_odds.view(batch, pieces, positions)


@dataclass(frozen=True)
class LstmSize:
    """The widths and depths of an LSTM translator. The defaults are the paper's."""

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
    """The embeddings and the encoder, which the decoders with and without input feeding share."""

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

    @property
    def kernels(self) -> Kernels:
        """They decide how a product is computed, and never what is computed."""
        return TrainingKernels(self.output.weight)

    def encode(self, source: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Eq. 5: [B, S] -> the memory [B, S, H]. Padding is on the right, so it reaches no real
        position. Training encodes whole sources, and so has no state."""
        kernels = self.kernels
        x = kernels.dropout(
            functional.embedding(source, self.table(self.source_embedding)), self.dropout
        )
        for layer in self.encoder:
            x = kernels.dropout(kernels.sequence(layer, x), self.dropout)
        return self.bridge(x), ()


class GatedLstm(LstmBase, GatedNetwork):
    """The paper's LSTMs, with the decoder of eq. 8."""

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

    def prefixes(self, tokens: Tensor) -> Tensor:
        """Eq. 8: the decoder's state after each target prefix, [B, J] -> [B, J, H]."""
        kernels = self.kernels
        x = functional.embedding(tokens, self.table(self.target_embedding))
        for layer in self.decoder:
            x = kernels.sequence(layer, kernels.dropout(x, self.dropout))
        return x

    def join(self, prefixes: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 7, and the last encoder state that each cell has read. Both are [B, N, H]."""
        kernels, (joint, _) = self.kernels, attended(prefixes, memory, visible)
        hidden = kernels.dropout(kernels.tanh(kernels.affine(self.combine, joint)), self.dropout)
        return hidden, joint[..., -memory.size(2) :]

    def extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        """Eq. 8 for one more token [B]."""
        zero = self.output.weight.new_zeros(len(token), self.size.decoder_hidden_size)
        state = self.decoder_layers(self.kernels).step_unless_waiting(
            token.masked_fill(~moving, WAIT), state or (zero,) * 2 * self.size.decoder_layers
        )
        return state[-2], state

    def decoder_layers(self, kernels: Kernels) -> LstmLayers:
        gates = [joined_gates(layer) for layer in self.decoder]
        return LstmLayers(kernels, self.table(self.target_embedding), gates, 0.0)


def attended(prefixes: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 9-10 for ``prefixes`` [B, N, H] that see so many positions [B, N]: the input of eq. 7
    [B, N, 3H], and the attention [B, N, S]."""
    unread = torch.arange(memory.size(1), device=memory.device) >= visible.unsqueeze(2)
    scores = at_least_fp32(prefixes @ memory.mT).masked_fill(unread, -torch.inf)
    weights = scores.softmax(dim=2).to(memory.dtype)
    last = memory.gather(1, (visible - 1).unsqueeze(2).expand(-1, -1, memory.size(2)))
    return torch.cat([weights @ memory, prefixes, last], dim=2), weights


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

    def from_logits(self, features: Tensor, logits: Tensor, bias: float | Tensor = 0.0) -> Tensor:
        """The same from a cell's logits [N, V]. In decoding, the ``bias`` sets the lag."""
        return self(features, certainty(logits, logits.softmax(dim=1))[1].detach()) + bias


def certainty(logits: Tensor, probs: Tensor) -> tuple[Tensor, Tensor]:
    """The normaliser of ``logits`` [N, V]; and the top probability and the entropy [N, 2]."""
    top = probs.amax(dim=1)
    normaliser = logits.amax(dim=1) - top.log()
    return normaliser, torch.stack([top, normaliser - torch.linalg.vecdot(probs, logits)], dim=1)


def layer_inputs(first: int, width: int, layers: int) -> list[int]:
    """The width of each LSTM layer's input."""
    return [first] + [width] * (layers - 1)
