"""``--criterion lattice``: the read head's expected cost over all paths, as a fairseq criterion."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from fairseq import metrics
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.training.losses.multipath import policy_cost, prices_from, score_lattice
from simulwait.training.plugin.base import flag
from simulwait.training.plugin.multipath import MultipathModel

_PRICES = 4  # for each sentence, one from each part of the range


@dataclass
class LatticeConfig(FairseqDataclass):
    felt_share: float = flag(0.45, "how much of the lag that is charged is ATD's kind, not LAAL's")
    surplus_share: float = flag(1.0, "how much of ATD's charge for outrunning the source is made")
    write_cost: str = flag(
        "error", "error, if a write pays for a wrong piece; surprise, for -log p"
    )


@register_criterion("lattice", dataclass=LatticeConfig)
class LatticeCriterion(FairseqCriterion):
    def __init__(self, task: Any, felt_share: float, surplus_share: float, write_cost: str) -> None:
        super().__init__(task)
        for name, share in ("felt", felt_share), ("surplus", surplus_share):
            if not 0 <= share <= 1:
                raise InputError(f"--{name}-share must be from 0 to 1, not {share}")
        if write_cost not in ("error", "surprise"):
            raise InputError(f"--write-cost must be error or surprise, not {write_cost}")
        self._charges = felt_share, surplus_share, write_cost == "surprise"

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        terms = model(**sample["net_input"], objective=partial(self._terms, sample))
        log = {name: value.detach() for name, value in terms.items()}
        size = sample["ntokens"]
        counts = {"ntokens": size, "sample_size": size, "nsentences": len(sample["target"])}
        return terms["loss"], size, log | counts

    def _terms(self, sample: dict[str, Any], model: MultipathModel) -> dict[str, Tensor]:
        inputs, target = sample["net_input"], sample["target"]
        source, previous = inputs["src_tokens"], inputs["prev_output_tokens"]
        model.core.eval()  # the head is to see the scores that it will see in decoding
        lattice = score_lattice(model.core, source, previous, target)
        part = torch.arange(_PRICES, device=source.device).unsqueeze(1)
        prices = prices_from((part + model.chance(_PRICES, len(source))) / _PRICES)
        return policy_cost(model.core, lattice, source, target, prices, *self._charges)._asdict()

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        """For each target piece: the losses in bits, the share that is ``wrong``, and ``lateness``
        in source pieces."""
        size = sum(log.get("sample_size", 0) for log in logging_outputs)
        units = {"loss": math.log(2), "surprise": math.log(2), "wrong": 1, "lateness": 1}
        for key, unit in units.items():
            total = sum(log.get(key, 0) for log in logging_outputs)
            metrics.log_scalar(key, total / size / unit, size, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
