"""``--criterion risk``: tunes a translator for its BLEU under its policy, learned or wait-k."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy
import torch
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import flag
from simulwait.fairseq_plugin.criterions.base import (
    Log,
    SimultaneousCriterion,
    Start,
    log_mean,
    logging_output,
)
from simulwait.fairseq_plugin.criterions.calibrating import calibrate
from simulwait.fairseq_plugin.criterions.lag_control import stored_target, target_state
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.fairseq_plugin.models.ctc_wait import CtcWaitModel
from simulwait.networks.input_feeding import Lstm
from simulwait.networks.losses import risk
from simulwait.policies.calibration import Pairs, Target

_LONGEST = 2  # times the batch's longest reference


@dataclass
class RiskConfig(FairseqDataclass):
    """The flags of ``RiskCriterion``."""

    risk_samples: int = flag(4, "how many translations of each sentence are compared")


def settings_at(lags: Sequence[tuple[float, float]], uniform: Tensor) -> Tensor:
    """The policy's settings for lags that are uniform over the rows of its ``LagTable``."""
    known, settings = zip(*lags, strict=True)
    asked = known[0] + uniform.cpu().numpy() * (known[-1] - known[0])
    return uniform.new_tensor(numpy.interp(asked, known, settings))


def _policy(model: SimultaneousModel, sentences: int) -> risk.BatchPolicy:
    card = model.card
    if card.waitk:
        return risk.by_waitk(card.waitk)
    assert card.lags
    settings = settings_at(card.lags, model.uniform(sentences))
    if isinstance(model, CtcWaitModel):
        return risk.by_gate(model.core.gate, settings, card.pace)
    return risk.by_head(model.core.head, settings.exp())


@register_criterion("risk", dataclass=RiskConfig)
class RiskCriterion(SimultaneousCriterion):
    """Minimum risk training of a translator whose policy stays as it is."""

    config_type = RiskConfig

    def __init__(self, cfg: RiskConfig, task: Any) -> None:
        super().__init__(cfg, task)
        if self.cfg.risk_samples < 2:
            raise InputError(f"--risk-samples must be at least 2, not {self.cfg.risk_samples}")
        self._target: Target | None = None  # that a gate was trained for

    def prepare(self, model: Any) -> None:
        has_gate = isinstance(model, CtcWaitModel)
        takes_waitk = isinstance(model, SimultaneousModel) and model.takes_waitk
        if not (has_gate or (takes_waitk and not isinstance(model.core, Lstm))):
            raise InputError(
                "--criterion risk needs --arch *_multipath, *_ctc_wait, or lstm_waitk with "
                "--no-input-feeding"
            )
        if has_gate:
            model.core.gate.requires_grad_(False)

    def begin_training(self, start: Start | None, held_out: Pairs) -> None:
        card = self.task.card
        if card.waitk:
            return
        if not (start and start.card.lags and start.card.system == card.system):
            raise InputError(
                "--criterion risk needs a learned policy: give --finetune-from-model a "
                "checkpoint of --criterion lattice or ctc_wait"
            )
        card.take_policy_of(start.card)
        self._target = stored_target(start.state)

    def state(self) -> dict[str, Any]:
        return target_state(self._target)

    def before_validation(self, model: SimultaneousModel, held_out: Pairs) -> dict[str, float]:
        return {} if model.card.waitk else calibrate(model, held_out, self._target)

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, Log]:
        loss, bleu = model(**sample["net_input"], objective=partial(self._terms, sample))
        size = sample["ntokens"]
        return loss, size, logging_output(sample, size, {"loss": size * (100 - bleu)})

    def _terms(self, sample: dict[str, Any], model: SimultaneousModel) -> tuple[Tensor, float]:
        source, target = sample["net_input"]["src_tokens"], sample["target"]
        model.core.eval()  # the samples are to be those of decoding
        policy = _policy(model, len(source))
        uniform = model.uniform(len(source), self.cfg.risk_samples, _LONGEST * target.size(1))
        samples = risk.sample(model.core, source, policy, uniform)
        gain, bleu = risk.gains(samples.pieces, target)
        torch.clear_autocast_cache()  # older torch would reuse sampling's casts, without gradients
        return risk.weighted_nll(model.core, source, samples, gain), bleu

    @staticmethod
    def reduce_metrics(logging_outputs: list[Log]) -> None:
        """The loss is 100 less the samples' BLEU."""
        log_mean(logging_outputs, "loss", bits=False)
