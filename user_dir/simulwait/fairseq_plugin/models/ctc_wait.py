"""``--arch lstm_ctc_wait`` and ``transformer_ctc_wait``: the models that output ``<wait>``."""

from dataclasses import asdict
from typing import Any

from fairseq.models import register_model

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.fairseq_plugin.models.lstm import LstmConfig, build_lstm
from simulwait.fairseq_plugin.models.multipath import TransformerConfig, transformer_size
from simulwait.networks.card import Card
from simulwait.networks.input_feeding import Lstm, with_input_feeding
from simulwait.networks.lstm import GatedLstm
from simulwait.networks.multipath_transformer import GatedTransformer


class CtcWaitModel(SimultaneousModel):
    """A model that learns when to wait together with how to translate."""

    def check_cross_entropy(self) -> None:
        raise InputError("a CTC-wait model needs --criterion ctc_wait, or a subclass of that")


@register_model("lstm_ctc_wait", dataclass=LstmConfig)
class CtcWaitLstm(CtcWaitModel):
    """The paper's model. The roll-out's criterion gives it input feeding, and no gate."""

    config_type = LstmConfig

    @classmethod
    def build_network(cls, cfg: LstmConfig, card: Card) -> Any:
        rolls_out = card.system == "ctc_wait_rollout"  # as the card of a checkpoint may say
        card.system = card.system if rolls_out else "ctc_wait"
        return build_lstm(cfg, card, input_feeding=rolls_out)

    def feed_delays(self) -> None:
        """Gives an untrained model the roll-out's network, whose decoder is fed each delay."""
        if self.cfg.no_input_feeding:
            raise InputError("--criterion ctc_wait_rollout does not take --no-input-feeding")
        if not isinstance(self.core, Lstm):
            self.card.system, self.card.backbone = "ctc_wait_rollout", "lstm"
            self.core = Lstm(self.core.size)

    def upgrade_state_dict_named(self, state_dict: dict[str, Any], name: str) -> None:
        """Lets the roll-out start from a model without input feeding."""
        if isinstance(self.core, Lstm) and "core.gate.decide.weight" in state_dict:
            gated = GatedLstm(self.core.size)
            gated.load_state_dict({k.removeprefix("core."): v for k, v in state_dict.items()})
            state_dict.clear()
            state_dict.update(with_input_feeding(gated).state_dict(prefix="core."))


@register_model("transformer_ctc_wait", dataclass=TransformerConfig)
class CtcWaitTransformer(CtcWaitModel):
    """The paper's method on the multipath Transformer."""

    config_type = TransformerConfig

    @classmethod
    def build_network(cls, cfg: TransformerConfig, card: Card) -> Any:
        size = transformer_size(cfg, card)
        card.system, card.backbone, card.size = "ctc_wait", "gated_transformer", asdict(size)
        return GatedTransformer(size)
