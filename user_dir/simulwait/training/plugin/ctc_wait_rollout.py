"""``--criterion ctc_wait_rollout``: eq. 15 on the scores of one roll-out."""

import math
from dataclasses import dataclass
from typing import Any

from fairseq import metrics
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from omegaconf import II
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.training.losses.ctc_wait_rollout import rollout_terms
from simulwait.training.losses.rollout import wait_token_rollout
from simulwait.training.plugin.base import flag


@dataclass
class RolloutConfig(FairseqDataclass):
    delay_penalty: float = flag(0.01, "α, the weight of the delay penalty; more waits less")
    ctc_weight: float = flag(1.0, "weight of the CTC term; the paper's is 1")
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("ctc_wait_rollout", dataclass=RolloutConfig)
class CtcWaitCriterion(FairseqCriterion):
    """fairseq stores this class's name in a checkpoint, and resumes only under the same."""

    def __init__(
        self, task: Any, delay_penalty: float, ctc_weight: float, sentence_avg: bool
    ) -> None:
        super().__init__(task)
        if min(delay_penalty, ctc_weight) < 0:
            raise InputError("--delay-penalty and --ctc-weight cannot be negative")
        self.delay_penalty = delay_penalty
        self.ctc_weight = ctc_weight
        self.sentence_avg = sentence_avg

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        inputs, target = sample["net_input"], sample["target"]
        # Through the model's forward, which is where DistributedDataParallel hooks in.
        rollout = model(
            **inputs,
            objective=lambda m: wait_token_rollout(
                m.core, m.kernels(), inputs["src_tokens"], target
            ),
        )
        terms = rollout_terms(rollout, target, inputs["src_lengths"] - 1)
        loss = (
            terms.cross_entropy
            + self.ctc_weight * terms.ctc
            + self.delay_penalty * terms.delay_penalty
        )
        sample_size = len(target) if self.sentence_avg else sample["ntokens"]
        log = {name: value.detach() for name, value in {"loss": loss, **terms._asdict()}.items()}
        counts = {"ntokens": sample["ntokens"], "nsentences": len(target)}
        return loss, sample_size, {**log, **counts, "sample_size": sample_size}

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        """Losses are in bits, as fairseq's are; ``waits`` and ``repeats`` are per sentence."""

        def total(key: str) -> Any:
            return sum(log.get(key, 0) for log in logging_outputs)

        size, sentences = total("sample_size"), total("nsentences")
        for key in ("loss", "cross_entropy", "ctc", "delay_penalty"):
            metrics.log_scalar(key, total(key) / size / math.log(2), size, round=3)
        for key in ("waits", "repeats"):
            metrics.log_scalar(key, total(key) / sentences, sentences, round=2)
        metrics.log_scalar_sum("no_ctc_path", total("no_path"), round=0)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
