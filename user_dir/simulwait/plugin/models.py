"""The paper's three systems as fairseq architectures. They differ only in their policy."""

from dataclasses import asdict, dataclass, field
from typing import Any, Optional

from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model
from torch import Tensor

from simulwait.backbones.base import Backbone
from simulwait.backbones.lstm import Lstm, LstmSize
from simulwait.card import Card
from simulwait.errors import InputError
from simulwait.kernels import Kernels, at_least_fp32
from simulwait.kernels.training import TrainingKernels
from simulwait.losses.rollout import Rollout, forced_logits, wait_token_rollout
from simulwait.policies.waitk import ENDLESS, WaitK


def flag(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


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


def _size(cfg: LstmConfig, card: Card) -> LstmSize:
    width = cfg.decoder_hidden_size or cfg.decoder_embed_dim
    size = LstmSize(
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
    )
    for name, value in asdict(size).items():
        if not (0 <= value < 1 if name == "dropout" else value >= 1):
            raise InputError(f"--{name.replace('_', '-')} cannot be {value}")
    return size


class LstmModel(BaseFairseqModel):
    system: str

    def __init__(self, core: Lstm, card: Card) -> None:
        super().__init__()
        self.core = core
        self.card = card
        self._decoding: Backbone | None = None

    @classmethod
    def build_model(cls, cfg: LstmConfig, task: Any) -> "LstmModel":
        if not hasattr(task, "card"):
            raise InputError("this architecture needs --task simul_translation")
        size = _size(cfg, task.card)
        task.card.system, task.card.backbone, task.card.size = cls.system, "lstm", asdict(size)
        return cls(Lstm(size), task.card)

    def train(self, mode: bool = True) -> "LstmModel":
        if mode:
            self._decoding = None  # its copy of the weights is about to go stale
        return super().train(mode)

    def for_decoding(self) -> Backbone:
        self._decoding = self._decoding or self.core.for_decoding()
        return self._decoding

    def kernels(self) -> Kernels:
        return TrainingKernels(self.core.output.weight)


@register_model("lstm_uni", dataclass=LstmConfig)
class FullSentenceLstm(LstmModel):
    system = "full"

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, prev_output_tokens: Tensor
    ) -> tuple[Tensor, None]:
        policy = WaitK(self.card.waitk or ENDLESS)
        return forced_logits(
            self.core, self.kernels(), policy, src_tokens, prev_output_tokens
        ), None

    def get_normalized_probs(
        self, net_output: tuple[Tensor, None], log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = at_least_fp32(net_output[0])
        return logits.log_softmax(dim=-1) if log_probs else logits.softmax(dim=-1)


@register_model("lstm_waitk", dataclass=LstmConfig)
class WaitKLstm(FullSentenceLstm):
    system = "waitk"


@register_model("lstm_ctc_wait", dataclass=LstmConfig)
class CtcWaitLstm(LstmModel):
    system = "ctc_wait"

    def forward(self, source: Tensor, target: Tensor) -> Rollout:
        return wait_token_rollout(self.core, self.kernels(), source, target)
