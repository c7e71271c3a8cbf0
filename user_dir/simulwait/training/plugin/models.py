"""The paper's three systems as fairseq architectures."""

from dataclasses import asdict, dataclass
from typing import Any, Optional

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.models.native.card import Card
from simulwait.models.native.gated_lstm import GatedLstm, GatedLstmCells
from simulwait.models.native.kernels import Kernels
from simulwait.models.native.kernels.training import TrainingKernels
from simulwait.models.native.lstm import Lstm, LstmSize
from simulwait.policies.waitk import ENDLESS
from simulwait.training.losses.lattice import lengths
from simulwait.training.losses.multipath import path_logits
from simulwait.training.losses.rollout import forced_logits
from simulwait.training.plugin.base import (
    SimultaneousModel,
    card_of,
    check_joined,
    check_size,
    flag,
)


@dataclass
class LstmConfig(FairseqDataclass):
    encoder_embed_dim: int = flag(512, "width of the source embeddings")
    encoder_hidden_size: Optional[int] = flag(None, "default: --encoder-embed-dim")
    encoder_layers: int = flag(2, "number of encoder layers")
    decoder_embed_dim: int = flag(512, "width of the target embeddings")
    decoder_hidden_size: Optional[int] = flag(None, "default: --decoder-embed-dim")
    decoder_layers: int = flag(2, "number of decoder layers")
    decoder_out_embed_dim: Optional[int] = flag(
        None, "width of the output layer's input; default: --decoder-hidden-size"
    )
    dropout: float = flag(0.3, "dropout probability")
    share_decoder_input_output_embed: bool = flag(False, "tie the output layer to the embeddings")
    share_all_embeddings: bool = flag(False, "tie the source's too; needs one joined dictionary")
    no_input_feeding: bool = flag(
        False, "use CTC-wait's decoder, so that wait-k can start from that model and train by risk"
    )


def _size(cfg: LstmConfig, card: Card) -> LstmSize:
    width = cfg.decoder_hidden_size or cfg.decoder_embed_dim
    return LstmSize(
        source_types=len(card.source),
        target_types=len(card.target),
        encoder_embed_dim=cfg.encoder_embed_dim,
        encoder_hidden_size=cfg.encoder_hidden_size or cfg.encoder_embed_dim,
        encoder_layers=cfg.encoder_layers,
        decoder_embed_dim=cfg.decoder_embed_dim,
        decoder_hidden_size=width,
        decoder_layers=cfg.decoder_layers,
        decoder_out_embed_dim=cfg.decoder_out_embed_dim or width,
        dropout=cfg.dropout,
        tied_output=cfg.share_decoder_input_output_embed or cfg.share_all_embeddings,
        tied_source=cfg.share_all_embeddings,
    )


class LstmModel(SimultaneousModel):
    system: str | None

    @classmethod
    def build_model(cls, cfg: LstmConfig, task: Any) -> "LstmModel":
        card = card_of(task)
        check_size(cfg, LstmConfig)
        size = _size(cfg, card)
        if size.tied_source:
            check_joined(card)
        widths = {size.decoder_embed_dim, size.decoder_out_embed_dim}
        if (
            size.tied_output
            and len(widths | ({size.encoder_embed_dim} if size.tied_source else set())) > 1
        ):
            raise InputError("shared embeddings, and --decoder-out-embed-dim, must be equally wide")
        card.system, card.size = cls.system or card.system, asdict(size)
        if card.system != "ctc_wait" and not cfg.no_input_feeding:
            card.backbone = "lstm"
            return cls(Lstm(size), card)
        if card.system == "ctc_wait_rollout":
            raise InputError("--criterion ctc_wait_rollout does not take --no-input-feeding")
        card.backbone, core = "gated_lstm", GatedLstm(size)
        core.gate.requires_grad_(card.system == "ctc_wait")
        return cls(core, card)

    def kernels(self) -> Kernels:
        return TrainingKernels(self.core.output.weight)

    def cells(self) -> GatedLstmCells:
        return GatedLstmCells(self.core, self.kernels())


@register_model("lstm_uni", dataclass=LstmConfig)
class FullSentenceLstm(LstmModel):
    system = "full"

    def logits(self, source: Tensor, previous: Tensor) -> Tensor:
        k = self.card.waitk or ENDLESS
        if isinstance(self.core, Lstm):
            return forced_logits(self.core, self.kernels(), k, source, previous)
        written = torch.arange(previous.size(1), device=source.device)
        visible = torch.minimum(k + written, lengths(source).unsqueeze(1))
        return path_logits(self.cells(), source, previous, visible)


@register_model("lstm_waitk", dataclass=LstmConfig)
class WaitKLstm(FullSentenceLstm):
    system = "waitk"


@register_model("lstm_ctc_wait", dataclass=LstmConfig)
class CtcWaitLstm(LstmModel):
    system = None  # the task has named it after the criterion
