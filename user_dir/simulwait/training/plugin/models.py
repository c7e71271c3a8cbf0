"""The paper's three systems as fairseq architectures."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Optional

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.models.native.card import Card
from simulwait.models.native.gated_lstm import GatedLstm
from simulwait.models.native.kernels import Kernels
from simulwait.models.native.kernels.training import TrainingKernels
from simulwait.models.native.lstm import Lstm, LstmSize
from simulwait.policies.waitk import ENDLESS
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
    core: Lstm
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
        card.backbone = "gated_lstm" if card.system == "ctc_wait" else "lstm"
        return cls(GatedLstm(size) if card.system == "ctc_wait" else Lstm(size), card)

    def kernels(self) -> Kernels:
        return TrainingKernels(self.core.output.weight)


@register_model("lstm_uni", dataclass=LstmConfig)
class FullSentenceLstm(LstmModel):
    system = "full"

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, prev_output_tokens: Tensor
    ) -> tuple[Tensor, None]:
        k = self.card.waitk or ENDLESS
        return forced_logits(self.core, self.kernels(), k, src_tokens, prev_output_tokens), None


@register_model("lstm_waitk", dataclass=LstmConfig)
class WaitKLstm(FullSentenceLstm):
    system = "waitk"


@register_model("lstm_ctc_wait", dataclass=LstmConfig)
class CtcWaitLstm(LstmModel):
    system = None  # the task has named it after the criterion

    def forward(self, objective: Callable[..., Any]) -> Any:
        return objective(self.core, self.kernels())
