"""What our fairseq architectures share."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import fields
from typing import Any, ClassVar

import torch
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models import BaseFairseqModel
from torch import Tensor

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.core.model import Model
from simulwait.core.tensors import at_least_fp32
from simulwait.fairseq_plugin.config import with_defaults
from simulwait.networks.card import Card
from simulwait.networks.loading import as_model


class TaskWithCard:
    """The part of ``--task simul_translation`` that a model or a criterion builds on."""

    _card: Card | None = None
    cfg: Any

    @property
    def card(self) -> Card:
        if self._card is None:
            raise InputError(f"{self.cfg.data}: no such folder")
        return self._card


def check_joined(card: Card) -> None:
    """Refuses shared embeddings unless both languages have one dictionary."""
    if card.source.symbols != card.target.symbols:
        raise InputError(
            "--share-all-embeddings needs one dictionary for both languages, as "
            "`simulwait prepare --joined-dictionary` makes"
        )


def _check_size(cfg: Any, config_type: Any) -> None:
    for name in (entry.name for entry in fields(config_type) if entry.name != "_name"):
        value = getattr(cfg, name)
        if type(value) in (int, float) and not (
            0 <= value < 1 if name == "dropout" else value >= 1
        ):
            raise InputError(f"--{name.replace('_', '-')} cannot be {value}")


class SimultaneousModel(BaseFairseqModel):
    """A fairseq model around one of our networks. ``core`` is that network, and ``card`` describes
    it in the checkpoint, so that decoding needs neither fairseq nor this class."""

    config_type: ClassVar[Any]  # the dataclass of the flags
    takes_waitk: ClassVar[bool] = False  # whether ``--waitk`` can train it

    def __init__(self, core: Any, card: Card, cfg: Any = None) -> None:
        super().__init__()
        self.core = core
        self.card = card
        self.cfg = cfg
        self._decoding: Model | None = None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        config_type = getattr(cls, "__dataclass") or cls.config_type
        gen_parser_from_dataclass(parser, config_type(), delete_default=True)

    @classmethod
    @exit_on_input_error()
    def build_model(cls, cfg: Any, task: Any) -> "SimultaneousModel":
        if not isinstance(task, TaskWithCard):
            raise InputError("this architecture needs --task simul_translation")
        cfg = with_defaults(cls.config_type, cfg)
        _check_size(cfg, cls.config_type)
        return cls(cls.build_network(cfg, task.card), task.card, cfg)

    @classmethod
    def build_network(cls, cfg: Any, card: Card) -> Any:
        """Makes the network, and notes its system, backbone and size on the card."""
        raise NotImplementedError

    def check_cross_entropy(self) -> None:
        """Refuses to be trained by one of fairseq's own criteria, if that cannot work."""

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
        """[B, J, V], under the reads that the model is trained for."""
        raise NotImplementedError

    def uniform(self, *shape: int) -> Tensor:
        """Random numbers from 0 to 1. Every validation gets the same ones."""
        device = self.core.output.weight.device
        if self.training:
            return torch.rand(shape, device=device)
        return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(device)

    def train(self, mode: bool = True) -> "SimultaneousModel":
        if mode:
            self._decoding = None  # its copy of the weights is about to go stale
        return super().train(mode)

    def for_decoding(self) -> Model:
        """The network as the decoder takes it."""
        self._decoding = self._decoding or as_model(self.card, self.core)
        return self._decoding

    def get_normalized_probs(
        self, net_output: tuple[Tensor, None], log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = at_least_fp32(net_output[0])
        return logits.log_softmax(dim=-1) if log_probs else logits.softmax(dim=-1)
