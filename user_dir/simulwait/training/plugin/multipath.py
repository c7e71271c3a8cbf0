"""The multipath translators, and CTC-wait on their Transformer, as fairseq architectures."""

from dataclasses import asdict, dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.models.native.card import Card
from simulwait.models.native.gated_transformer import GatedTransformer
from simulwait.models.native.multipath import Multipath, MultipathSize
from simulwait.models.native.multipath_lstm import MultipathLstm
from simulwait.models.native.multipath_transformer import MultipathTransformer, TransformerSize
from simulwait.training.losses.lattice import lengths
from simulwait.training.losses.multipath import path_logits, random_visible
from simulwait.training.plugin.base import (
    SimultaneousModel,
    card_of,
    check_joined,
    check_size,
    flag,
)


@dataclass
class MultipathLstmConfig(FairseqDataclass):
    embed_dim: int = flag(256, "width of the embeddings and of every layer")
    encoder_layers: int = flag(1, "number of encoder layers")
    decoder_layers: int = flag(1, "number of decoder layers")
    dropout: float = flag(0.15, "dropout probability")
    share_decoder_input_output_embed: bool = flag(False, "these models always do")
    share_all_embeddings: bool = flag(False, "tie the source's too; needs one joined dictionary")


@dataclass
class MultipathTransformerConfig(MultipathLstmConfig):
    encoder_layers: int = flag(3, "number of encoder layers")
    decoder_layers: int = flag(2, "number of decoder layers that attend to the target")
    joint_layers: int = flag(2, "number of decoder layers above those, which attend to the source")
    ffn_embed_dim: int = flag(512, "inner width of the feed-forward networks")
    attention_heads: int = flag(4, "number of attention heads")


def _size(cfg: MultipathLstmConfig, card: Card) -> dict[str, Any]:
    names = "encoder_layers", "decoder_layers", "dropout"
    types = {"source_types": len(card.source), "target_types": len(card.target)}
    if cfg.share_all_embeddings:
        check_joined(card)
    return {
        **types,
        "width": cfg.embed_dim,
        "tied_source": cfg.share_all_embeddings,
        **{name: getattr(cfg, name) for name in names},
    }


class MultipathModel(SimultaneousModel):
    core: Multipath

    @classmethod
    def around(cls, core: Multipath, backbone: str, card: Card) -> "MultipathModel":
        card.system, card.backbone, card.size = "multipath", backbone, asdict(core.size)
        core.head.requires_grad_(False)  # until --criterion lattice asks for it
        return cls(core, card)

    def logits(self, source: Tensor, previous: Tensor) -> Tensor:
        """Each piece is scored after a random source prefix, or under wait-k."""
        positions = lengths(source).unsqueeze(1)
        written = torch.arange(previous.size(1), device=source.device)
        if self.card.waitk:
            visible = torch.minimum(self.card.waitk + written, positions)
        else:
            chance = self.chance(*previous.shape)
            if self.training:  # --consistency compares neighbours, so they get the same prefixes
                chance[1::2] = chance[:-1:2]
            visible = random_visible(source, previous, chance)
            visible = torch.where(written == lengths(previous).unsqueeze(1) - 1, positions, visible)
        return path_logits(self.core, source, previous, visible)


@register_model("lstm_multipath", dataclass=MultipathLstmConfig)
class LstmMultipath(MultipathModel):
    @classmethod
    def build_model(cls, cfg: MultipathLstmConfig, task: Any) -> MultipathModel:
        card = card_of(task)
        check_size(cfg, MultipathLstmConfig)
        return cls.around(MultipathLstm(MultipathSize(**_size(cfg, card))), "multipath_lstm", card)


def _transformer_size(cfg: MultipathTransformerConfig, card: Card) -> TransformerSize:
    check_size(cfg, MultipathTransformerConfig)
    if cfg.embed_dim % 2 or cfg.embed_dim % cfg.attention_heads:
        raise InputError("--embed-dim must be even, and a multiple of --attention-heads")
    return TransformerSize(
        **_size(cfg, card),
        joint_layers=cfg.joint_layers,
        ffn_width=cfg.ffn_embed_dim,
        heads=cfg.attention_heads,
    )


@register_model("transformer_multipath", dataclass=MultipathTransformerConfig)
class TransformerMultipath(MultipathModel):
    @classmethod
    def build_model(cls, cfg: MultipathTransformerConfig, task: Any) -> MultipathModel:
        card = card_of(task)
        core = MultipathTransformer(_transformer_size(cfg, card))
        return cls.around(core, "multipath_transformer", card)


@register_model("transformer_ctc_wait", dataclass=MultipathTransformerConfig)
class CtcWaitTransformer(SimultaneousModel):
    @classmethod
    def build_model(cls, cfg: MultipathTransformerConfig, task: Any) -> SimultaneousModel:
        card = card_of(task)
        size = _transformer_size(cfg, card)
        card.system, card.backbone, card.size = "ctc_wait", "gated_transformer", asdict(size)
        return cls(GatedTransformer(size), card)
