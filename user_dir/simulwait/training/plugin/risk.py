"""``--criterion risk``: tunes a multipath translator for its BLEU under its learned policy."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy
import torch
from fairseq import metrics
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.training.losses import risk
from simulwait.training.plugin.base import flag
from simulwait.training.plugin.multipath import MultipathModel

_LONGEST = 2  # times the batch's longest reference


@dataclass
class RiskConfig(FairseqDataclass):
    risk_samples: int = flag(4, "how many translations of each sentence are compared")


def prices_at(lags: list[list[float]], chance: Tensor) -> Tensor:
    """The prices for lags that are uniform over those of ``Card.lags``."""
    known, prices = zip(*lags[:-1], strict=True)
    asked = known[0] + chance.cpu().numpy() * (known[-1] - known[0])
    return chance.new_tensor(numpy.interp(asked, known, numpy.log(prices))).exp()


@register_criterion("risk", dataclass=RiskConfig)
class RiskCriterion(FairseqCriterion):
    def __init__(self, task: Any, risk_samples: int) -> None:
        super().__init__(task)
        if risk_samples < 2:
            raise InputError(f"--risk-samples must be at least 2, not {risk_samples}")
        self._count = risk_samples

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        loss, bleu = model(**sample["net_input"], objective=partial(self._terms, sample))
        size = sample["ntokens"]
        counts = {"ntokens": size, "sample_size": size, "nsentences": len(sample["target"])}
        return loss, size, {"loss": size * (100 - bleu), **counts}

    def _terms(self, sample: dict[str, Any], model: MultipathModel) -> tuple[Tensor, float]:
        source, target = sample["net_input"]["src_tokens"], sample["target"]
        model.core.eval()  # the samples are to be those of decoding
        prices = prices_at(self.task.card.lags, model.chance(len(source)))
        chance = model.chance(len(source), self._count, _LONGEST * target.size(1))
        samples = risk.sample(model.core, source, prices, chance)
        gain, bleu = risk.gains(samples.pieces, target)
        torch.clear_autocast_cache()  # older torch would reuse sampling's casts, without gradients
        return risk.weighted_surprise(model.core, source, samples, gain), bleu

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        """The loss is 100 less the samples' BLEU."""
        size, total = (
            sum(log.get(key, 0) for log in logging_outputs) for key in ("sample_size", "loss")
        )
        metrics.log_scalar("loss", total / size, size, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
