"""What our fairseq architectures share."""

from collections.abc import Callable
from dataclasses import field, fields
from typing import Any

import torch
from fairseq.models import BaseFairseqModel
from torch import Tensor

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.core.model import Model
from simulwait.core.tensors import at_least_fp32
from simulwait.models.native.backbone import CellModel
from simulwait.models.native.card import Card
from simulwait.models.native.loading import as_model


def flag(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@exit_on_input_error()
def card_of(task: Any) -> Card:
    if not hasattr(task, "card"):
        raise InputError("this architecture needs --task simul_translation")
    return task.card


def check_joined(card: Card) -> None:
    if card.source.symbols != card.target.symbols:
        raise InputError(
            "--share-all-embeddings needs one dictionary for both languages, as "
            "`fairseq-preprocess --joined-dictionary` makes"
        )


def check_size(cfg: Any, config: Any) -> None:
    for name in (entry.name for entry in fields(config) if entry.name != "_name"):
        value = getattr(cfg, name)
        if type(value) in (int, float) and not (
            0 <= value < 1 if name == "dropout" else value >= 1
        ):
            raise InputError(f"--{name.replace('_', '-')} cannot be {value}")


class SimultaneousModel(BaseFairseqModel):
    """``core`` has the weights, and knows nothing of fairseq."""

    def __init__(self, core: Any, card: Card) -> None:
        super().__init__()
        self.core = core
        self.card = card
        self._decoding: Model | None = None

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        objective: Callable[[Any], Any] | None = None,
    ) -> Any:
        """The logits for fairseq's cross-entropy criteria. A criterion that needs more passes its
        work as ``objective``, because DistributedDataParallel hooks in here."""
        return objective(self) if objective else (self.logits(src_tokens, prev_output_tokens), None)

    def logits(self, source: Tensor, previous: Tensor) -> Tensor:
        raise NotImplementedError

    def cells(self) -> CellModel:
        """The network, for one batch of a loss over paths."""
        return self.core

    def chance(self, *shape: int) -> Tensor:
        """Uniform numbers. Every validation gets the same ones."""
        device = self.core.output.weight.device
        if self.training:
            return torch.rand(shape, device=device)
        return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(device)

    def train(self, mode: bool = True) -> "SimultaneousModel":
        if mode:
            self._decoding = None  # its copy of the weights is about to go stale
        return super().train(mode)

    def for_decoding(self) -> Model:
        self._decoding = self._decoding or as_model(self.card, self.core)
        return self._decoding

    def get_normalized_probs(
        self, net_output: tuple[Tensor, None], log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = at_least_fp32(net_output[0])
        return logits.log_softmax(dim=-1) if log_probs else logits.softmax(dim=-1)
