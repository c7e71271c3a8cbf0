"""``--criterion ctc_wait_rollout``: eq. 15 on the scores of one roll-out."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Optional

import torch
from fairseq import metrics
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from omegaconf import II
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import flag
from simulwait.fairseq_plugin.criterions.base import Log, Start, log_mean, logging_output, total
from simulwait.fairseq_plugin.criterions.calibrating import rollout_bias
from simulwait.fairseq_plugin.criterions.lag_control import LagControlledCriterion, default_target
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.fairseq_plugin.models.ctc_wait import CtcWaitLstm
from simulwait.networks.losses.rollout import Rollout, wait_token_rollout
from simulwait.networks.losses.rollout_terms import rollout_terms
from simulwait.policies.calibration import Pairs
from simulwait.text.symbols import PAD, WAIT

_PAPERS_ALPHA = 0.01
# After a warm start, a small α lets CTC add waits much faster than the control can raise α.
_WARM_ALPHA = 2.0
_MEASURED = 8  # sentences of each batch, for the lag control


@dataclass
class RolloutConfig(FairseqDataclass):
    """The flags of ``RolloutCriterion``."""

    delay_penalty: Optional[float] = flag(None, "α; more waits less (default: 0.01)")
    target_lag: Optional[float] = flag(None, "the LAAL to train for instead, in words")
    target_latency: Optional[float] = flag(None, "the paper's latency to train for, in pieces")
    ctc_weight: float = flag(1.0, "weight of the CTC term; the paper's is 1")
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("ctc_wait_rollout", dataclass=RolloutConfig)
class RolloutCriterion(LagControlledCriterion):
    """The paper's loss to the letter, along the one path that the model's own delays take."""

    config_type = RolloutConfig

    def __init__(self, cfg: RolloutConfig, task: Any) -> None:
        super().__init__(cfg, task)
        if self.is_controlled and not self.target:
            self.is_controlled, self.alpha = False, _PAPERS_ALPHA

    def prepare(self, model: Any) -> None:
        if not isinstance(model, CtcWaitLstm):
            raise InputError("--criterion ctc_wait_rollout needs --arch lstm_ctc_wait")
        model.feed_delays()
        self._after_loading = model.register_load_state_dict_post_hook

    def begin_training(self, start: Start | None, held_out: Pairs) -> None:
        super().begin_training(start, held_out)
        if not start or start.card.system == self.task.card.system:
            return
        if self.is_controlled:
            self.alpha = _WARM_ALPHA
        target = self.target or default_target(self.task.card, held_out)

        def make_it_wait(model: SimultaneousModel, _: Any) -> None:
            """A roll-out that never waits has no room for a blank, so CTC cannot teach it to."""
            model.core.output.bias.data[WAIT] += rollout_bias(model, held_out, target).setting

        self._after_loading(make_it_wait)

    def before_validation(self, model: SimultaneousModel, held_out: Pairs) -> dict[str, float]:
        if not self.target:
            model.card.wait_bias = 0.0
            return {}
        model.card.wait_bias, lag, latency = rollout_bias(model, held_out, self.target)
        return {"lag": lag, "latency": latency, "wait_bias": model.card.wait_bias}

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, Log]:
        inputs, target = sample["net_input"], sample["target"]
        source = inputs["src_tokens"]
        rollout = model(**inputs, objective=lambda m: wait_token_rollout(m.core, source, target))
        terms = rollout_terms(rollout, target, inputs["src_lengths"] - 1)
        # With a target, α differs at each validation, and their losses must be comparable.
        alpha = self.alpha * (self.training or not self.is_controlled)
        loss = terms.cross_entropy + self.cfg.ctc_weight * terms.ctc + alpha * terms.delay_penalty
        log = {"loss": loss, **terms._asdict()}
        if self.training and self.target:
            log |= self._paths_log(rollout, source, target)
        size = len(target) if self.cfg.sentence_avg else sample["ntokens"]
        return loss, size, logging_output(sample, size, log)

    def _paths_log(self, rollout: Rollout, source: Tensor, target: Tensor) -> Log:
        steps = source.size(1) + target.size(1)
        delayed = rollout.delayed.new_zeros(len(source), steps)
        delayed[rollout.sentence, rollout.step] = rollout.delayed
        log: Counter[str] = Counter()
        for row in torch.cat([delayed, source, target], dim=1)[:_MEASURED].tolist():
            path = [step for step, is_delay in enumerate(row[:steps], 1) if not is_delay]
            positions = [token for token in row[steps : -target.size(1)] if token != PAD]
            pieces = [token for token in row[-target.size(1) :] if token != PAD]
            log.update(self.path_log(positions, pieces, path[: len(pieces)], rate=1))
        return dict(log)

    @staticmethod
    def reduce_metrics(logging_outputs: list[Log]) -> None:
        """``waits`` and ``repeats`` are for each sentence."""
        for key in "loss", "cross_entropy", "ctc", "delay_penalty":
            log_mean(logging_outputs, key)
        for key in "waits", "repeats":
            log_mean(logging_outputs, key, "nsentences", bits=False)
        metrics.log_scalar_sum("no_ctc_path", total(logging_outputs, "no_path"), round=0)
