"""``--arch lstm_multipath`` and ``transformer_multipath``: one translator for every latency."""

from dataclasses import asdict, dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import flag
from simulwait.fairseq_plugin.models.base import SimultaneousModel, check_joined
from simulwait.networks.card import Card
from simulwait.networks.losses.lattice import lengths
from simulwait.networks.losses.multipath import path_logits, random_visible
from simulwait.networks.losses.waitk import waitk_logits
from simulwait.networks.multipath import Multipath, MultipathSize
from simulwait.networks.multipath_lstm import MultipathLstm
from simulwait.networks.multipath_transformer import MultipathTransformer, TransformerSize


@dataclass
class MultipathLstmConfig(FairseqDataclass):
    """The size flags of the multipath LSTM."""

    embed_dim: int = flag(256, "width of the embeddings and of every layer")
    encoder_layers: int = flag(1, "number of encoder layers")
    decoder_layers: int = flag(1, "number of decoder layers")
    dropout: float = flag(0.15, "dropout probability")
    share_decoder_input_output_embed: bool = flag(False, "these models always do")
    share_all_embeddings: bool = flag(False, "tie the source's too; needs one joined dictionary")


@dataclass
class TransformerConfig(MultipathLstmConfig):
    """The size flags of our Transformers."""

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


def transformer_size(cfg: TransformerConfig, card: Card) -> TransformerSize:
    """The size of the Transformer that these flags and vocabularies describe."""
    if cfg.embed_dim % 2 or cfg.embed_dim % cfg.attention_heads:
        raise InputError("--embed-dim must be even, and a multiple of --attention-heads")
    return TransformerSize(
        **_size(cfg, card),
        joint_layers=cfg.joint_layers,
        ffn_width=cfg.ffn_embed_dim,
        heads=cfg.attention_heads,
    )


def _noted(network: Multipath, backbone: str, card: Card) -> Multipath:
    card.system, card.backbone, card.size = "multipath", backbone, asdict(network.size)
    network.head.requires_grad_(False)  # until --criterion lattice asks for it
    return network


class MultipathModel(SimultaneousModel):
    """A translator that is trained on random source prefixes, or with ``--waitk`` on one path."""

    core: Multipath
    takes_waitk = True

    def logits(self, source: Tensor, previous: Tensor) -> Tensor:
        if self.card.waitk:
            return waitk_logits(self.core, self.card.waitk, source, previous)
        uniform = self.uniform(*previous.shape)
        if self.training:  # --consistency compares neighbours, so they get the same prefixes
            uniform[1::2] = uniform[:-1:2]
        written = torch.arange(previous.size(1), device=source.device)
        is_end = written == lengths(previous).unsqueeze(1) - 1
        visible = random_visible(source, previous, uniform)
        visible = torch.where(is_end, lengths(source).unsqueeze(1), visible)
        return path_logits(self.core, source, previous, visible)


@register_model("lstm_multipath", dataclass=MultipathLstmConfig)
class LstmMultipath(MultipathModel):
    """The multipath translator as LSTMs."""

    config_type = MultipathLstmConfig

    @classmethod
    def build_network(cls, cfg: MultipathLstmConfig, card: Card) -> Multipath:
        network = MultipathLstm(MultipathSize(**_size(cfg, card)))
        return _noted(network, "multipath_lstm", card)


@register_model("transformer_multipath", dataclass=TransformerConfig)
class TransformerMultipath(MultipathModel):
    """The multipath translator as a Transformer."""

    config_type = TransformerConfig

    @classmethod
    def build_network(cls, cfg: TransformerConfig, card: Card) -> Multipath:
        network = MultipathTransformer(transformer_size(cfg, card))
        return _noted(network, "multipath_transformer", card)
