"""``--criterion lattice``: the read head's expected cost over all paths, as a fairseq criterion."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import flag
from simulwait.fairseq_plugin.criterions.base import (
    Log,
    SimultaneousCriterion,
    log_mean,
    logging_output,
)
from simulwait.fairseq_plugin.criterions.calibrating import calibrate
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.fairseq_plugin.models.multipath import MultipathModel
from simulwait.networks.losses.multipath import policy_cost, prices_from, score_lattice
from simulwait.policies.calibration import Pairs

_PRICES = 4  # for each sentence, one from each part of the range


@dataclass
class LatticeConfig(FairseqDataclass):
    """The flags of ``LatticeCriterion``."""

    felt_share: float = flag(0.45, "how much of the lag that is charged is ATD's kind, not LAAL's")
    surplus_share: float = flag(1.0, "how much of ATD's charge for outrunning the source is made")
    write_cost: str = flag(
        "error", "error, if a write pays for a wrong piece; surprise, for -log p"
    )


@register_criterion("lattice", dataclass=LatticeConfig)
class LatticeCriterion(SimultaneousCriterion):
    """Teaches a frozen multipath translator's head when to read."""

    config_type = LatticeConfig

    def __init__(self, cfg: LatticeConfig, task: Any) -> None:
        super().__init__(cfg, task)
        cfg = self.cfg
        for name, share in ("felt", cfg.felt_share), ("surplus", cfg.surplus_share):
            if not 0 <= share <= 1:
                raise InputError(f"--{name}-share must be from 0 to 1, not {share}")
        if cfg.write_cost not in ("error", "surprise"):
            raise InputError(f"--write-cost must be error or surprise, not {cfg.write_cost}")
        self._charges = cfg.felt_share, cfg.surplus_share, cfg.write_cost == "surprise"

    def prepare(self, model: Any) -> None:
        if not isinstance(model, MultipathModel) or model.card.waitk:
            raise InputError("--criterion lattice needs --arch *_multipath, without --waitk")
        model.core.requires_grad_(False).head.requires_grad_(True)

    def before_validation(self, model: SimultaneousModel, held_out: Pairs) -> dict[str, float]:
        return calibrate(model, held_out, target=None)

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, Log]:
        terms = model(**sample["net_input"], objective=partial(self._terms, sample))
        return terms["loss"], sample["ntokens"], logging_output(sample, sample["ntokens"], terms)

    def _terms(self, sample: dict[str, Any], model: MultipathModel) -> dict[str, Tensor]:
        inputs, target = sample["net_input"], sample["target"]
        source, previous = inputs["src_tokens"], inputs["prev_output_tokens"]
        model.core.eval()  # the head is to see the scores that it will see in decoding
        lattice = score_lattice(model.core, source, previous, target)
        part = torch.arange(_PRICES, device=source.device).unsqueeze(1)
        prices = prices_from((part + model.uniform(_PRICES, len(source))) / _PRICES)
        return policy_cost(model.core, lattice, source, target, prices, *self._charges)._asdict()

    @staticmethod
    def reduce_metrics(logging_outputs: list[Log]) -> None:
        """For each target piece: the losses in bits, the share that is ``wrong``, and ``lateness``
        in source pieces."""
        for key in "loss", "nll", "wrong", "lateness":
            log_mean(logging_outputs, key, bits=key in ("loss", "nll"))
