"""``--arch lstm_waitk`` and ``lstm_uni``: wait-k, and full-sentence translation as its limit."""

from typing import Any

from fairseq.models import register_model
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.fairseq_plugin.models.lstm import LstmConfig, build_lstm
from simulwait.networks.card import Card
from simulwait.networks.losses.waitk import waitk_logits
from simulwait.networks.lstm import GatedLstm
from simulwait.policies.waitk import ENDLESS


@register_model("lstm_uni", dataclass=LstmConfig)
class FullSentenceLstm(SimultaneousModel):
    """The paper's LSTMs, which write only after the whole source."""

    config_type = LstmConfig

    @classmethod
    def build_network(cls, cfg: LstmConfig, card: Card) -> Any:
        if cls.takes_waitk and not card.waitk:
            raise InputError("--arch lstm_waitk needs --waitk K")
        card.system = "waitk" if cls.takes_waitk else "full"
        network = build_lstm(cfg, card, input_feeding=not cfg.no_input_feeding)
        if isinstance(network, GatedLstm):
            network.gate.requires_grad_(False)
        return network

    def logits(self, source: Tensor, previous: Tensor) -> Tensor:
        return waitk_logits(self.core, self.card.waitk or ENDLESS, source, previous)


@register_model("lstm_waitk", dataclass=LstmConfig)
class WaitKLstm(FullSentenceLstm):
    """The paper's LSTMs, which stay ``--waitk`` pieces behind the source."""

    takes_waitk = True
