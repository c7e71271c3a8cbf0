"""``--criterion risk``: tunes a translator for its BLEU under its policy, learned or wait-k."""

from collections.abc import Sequence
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
from simulwait.models.native.described import model_info
from simulwait.training.losses import risk
from simulwait.training.plugin.base import SimultaneousModel, flag

_LONGEST = 2  # times the batch's longest reference


@dataclass
class RiskConfig(FairseqDataclass):
    risk_samples: int = flag(4, "how many translations of each sentence are compared")


def settings_at(lags: Sequence[tuple[float, float]], chance: Tensor) -> Tensor:
    """The policy's settings for lags that are uniform over those of ``ModelInfo.lags``."""
    known, settings = zip(*lags, strict=True)
    asked = known[0] + chance.cpu().numpy() * (known[-1] - known[0])
    return chance.new_tensor(numpy.interp(asked, known, settings))


def _policy(model: SimultaneousModel, sentences: int) -> risk.BatchPolicy:
    card = model.card
    if card.waitk:
        return risk.by_waitk(card.waitk)
    settings = settings_at(model_info(card).lags, model.chance(sentences))
    if card.system == "ctc_wait":
        return risk.by_gate(model.core.gate, settings)
    return risk.by_head(model.core.head, settings.exp())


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

    def _terms(self, sample: dict[str, Any], model: SimultaneousModel) -> tuple[Tensor, float]:
        source, target = sample["net_input"]["src_tokens"], sample["target"]
        model.core.eval()  # the samples are to be those of decoding
        policy = _policy(model, len(source))
        chance = model.chance(len(source), self._count, _LONGEST * target.size(1))
        samples = risk.sample(model.cells(), source, policy, chance)
        gain, bleu = risk.gains(samples.pieces, target)
        torch.clear_autocast_cache()  # older torch would reuse sampling's casts, without gradients
        return risk.weighted_surprise(model.cells(), source, samples, gain), bleu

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
