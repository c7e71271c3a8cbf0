"""Translators whose scores depend on the two prefixes alone, and not on the path that led there.

The source and the target are encoded apart, and meet only in ``join``. So one pass gives the
scores of any cell (i read, j written), and one model serves every policy.

Shapes: B sentences, S source positions, N cells a sentence, D the width, V target types.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from simulwait.core.tensors import at_least_fp32
from simulwait.networks.backbone import Cell, CellModel, Scores, State
from simulwait.networks.kernels.inference import with_packed_linears
from simulwait.networks.kernels.training import quick_dropout
from simulwait.networks.read_head import ReadHead, certainty
from simulwait.text.symbols import WAIT


@dataclass(frozen=True)
class MultipathSize:
    """The vocabulary sizes, width and depth of a multipath network."""

    source_types: int
    target_types: int
    width: int
    encoder_layers: int
    decoder_layers: int
    dropout: float
    tied_source: bool = field(default=False, kw_only=True)  # its embeddings are the target's


class Multipath(nn.Module, CellModel):
    """A translator of prefixes, with a head that says whether to read."""

    def __init__(self, size: MultipathSize) -> None:
        super().__init__()
        self.size = size
        self.source_embedding = nn.Embedding(size.source_types, size.width)
        self.target_embedding = nn.Embedding(size.target_types, size.width)
        self.output = nn.Linear(size.width, size.target_types)
        self.output.weight = self.target_embedding.weight
        for embedding in self.source_embedding, self.target_embedding:
            nn.init.normal_(embedding.weight, std=size.width**-0.5)
        if size.tied_source:
            self.source_embedding.weight = self.target_embedding.weight
        nn.init.zeros_(self.output.bias)
        self.head = ReadHead(2 * size.width)

    @abstractmethod
    def attend(self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor) -> Tensor:
        """What ``output`` scores [B, N, D]. ``read`` [B, N, S] says where attention may look."""

    @abstractmethod
    def attention_scores(
        self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor
    ) -> Tensor:
        """Those of ``attend``'s last attention to the source [B, heads, N, S], before the mask."""

    def join(self, prefixes: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """As ``CellModel.join``."""
        width = self.size.width
        last = memory[..., :width].gather(1, (visible - 1).unsqueeze(2).expand(-1, -1, width))
        read = torch.arange(memory.size(1), device=memory.device) < visible.unsqueeze(2)
        return self.attend(prefixes, last, memory, read), last

    def wait_odds(self, cell: Cell, logits: Tensor, setting: float) -> Tensor:
        """The log odds of reading [B]. The setting is the log of the head's price."""
        price = logits.new_full((1,), math.exp(setting))
        return self.head(cell, certainty(logits.log_softmax(dim=1)), price)

    def embed(self, embedding: nn.Embedding, tokens: Tensor) -> Tensor:
        return embedding(tokens) * self.size.width**0.5

    def drop(self, x: Tensor) -> Tensor:
        return quick_dropout(x, self.size.dropout) if self.training else x


class DecodingMultipath:
    """The model as a ``Backbone``."""

    def __init__(self, model: Multipath) -> None:
        self.model = with_packed_linears(model)

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        return self.model.encode(tokens, state)

    def start(self, memory: Tensor) -> State:
        return ()

    def _extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        return self.model.extend(token, state, moving)

    def _logits(self, prefix: Tensor, memory: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """With the cell's features."""
        hidden, last = self.model.join(prefix.unsqueeze(1), memory, visible.unsqueeze(1))
        logits = at_least_fp32(self.model.output(hidden.squeeze(1)))
        return logits, torch.cat([hidden, last], dim=2).squeeze(1)

    def _wait(self, cell: Cell, logits: Tensor, setting: float) -> Tensor:
        return self.model.wait_odds(cell, logits, setting)

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        model, moving = self.model, previous != WAIT
        if not state:
            prefix, rest = self._extend(previous, (), moving)
            state = prefix, torch.zeros_like(previous), *rest
        elif any(moves := moving.tolist() if previous.is_cpu else [True, False]):
            prefix, rest = self._extend(previous, state[2:], moving)
            if not all(moves):  # a GPU is not asked, and is taken to have both kinds
                prefix = torch.where(moving.unsqueeze(1), prefix, state[0])
            state = prefix, state[1] + moving, *rest
        logits, features = self._logits(state[0], memory, visible)

        def attention() -> Tensor:
            read = torch.arange(memory.size(1), device=memory.device) < visible.view(-1, 1, 1)
            last = features[:, None, model.size.width :]
            scores = model.attention_scores(state[0].unsqueeze(1), last, memory, read)
            return scores.squeeze(2).masked_fill(~read, -torch.inf).softmax(dim=2).mean(dim=1)

        def wait(setting: float, rows: list[int] | slice) -> Tensor:
            cell = Cell(visible[rows], state[1][rows], features[rows])
            return self._wait(cell, logits[rows], setting)

        return Scores(logits, state, features, attention, wait)
