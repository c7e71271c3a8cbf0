"""The flags and the network that the paper's three LSTM systems share."""

from dataclasses import asdict, dataclass
from typing import Optional

from fairseq.dataclass import FairseqDataclass

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import flag
from simulwait.fairseq_plugin.models.base import check_joined
from simulwait.networks.card import Card
from simulwait.networks.input_feeding import Lstm
from simulwait.networks.lstm import GatedLstm, LstmSize


@dataclass
class LstmConfig(FairseqDataclass):
    """The size flags of the LSTMs. The defaults are the paper's."""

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


def build_lstm(cfg: LstmConfig, card: Card, input_feeding: bool) -> Lstm | GatedLstm:
    """Makes the network, and notes its backbone and size on the card."""
    size = _size(cfg, card)
    widths = {size.decoder_embed_dim, size.decoder_out_embed_dim}
    if size.tied_source:
        check_joined(card)
        widths.add(size.encoder_embed_dim)
    if size.tied_output and len(widths) > 1:
        raise InputError("shared embeddings, and --decoder-out-embed-dim, must be equally wide")
    card.backbone, card.size = "lstm" if input_feeding else "gated_lstm", asdict(size)
    return Lstm(size) if input_feeding else GatedLstm(size)
