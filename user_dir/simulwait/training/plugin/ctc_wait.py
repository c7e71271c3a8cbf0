"""``--criterion ctc_wait``: the paper's objective (eq. 15), with its paths summed exactly."""

import math
from dataclasses import dataclass
from typing import Any, Optional

import torch
from fairseq import metrics
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from omegaconf import II
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.training.losses.ctc_wait import SATURATION_WEIGHT, Batch, Sample, ctc_wait_terms
from simulwait.training.plugin.base import flag


@dataclass
class CtcWaitConfig(FairseqDataclass):
    target_lag: Optional[float] = flag(
        None, "the LAAL to train for, in words; default: half the source's length, and at most 5"
    )
    target_latency: Optional[float] = flag(
        None, "the paper's latency to train for instead, in pieces"
    )
    delay_penalty: Optional[float] = flag(None, "a fixed α instead; more waits less")
    ctc_weight: float = flag(1.0, "weight of the sum over paths; the paper's is 1")
    label_smoothing: float = flag(0.0, "of the cross-entropy term")
    gate_saturation: float = flag(
        SATURATION_WEIGHT, "weight of the term that keeps the gate from becoming too sure to learn"
    )
    lattice_cells: float = flag(
        0.4, "cells that an update's sum over paths scores, for each target piece; inf is all"
    )
    sentence_avg: bool = II("optimization.sentence_avg")


def _chances(sentences: Tensor, columns: int, update: int) -> Tensor:
    """Uniform numbers [B, columns] that depend on each sentence's id and the update alone, so that
    the way in which batches are dealt out to devices changes nothing."""
    x = sentences.unsqueeze(1) * 4099 + torch.arange(columns, device=sentences.device)
    for salt in update, 0x9E3779B9, 0x85EBCA6B:
        x = ((x + salt) & 0xFFFFFFFF) * 0x45D9F3B & 0xFFFFFFFF
        x ^= x >> 16
    return (x >> 8) / 2**24


@register_criterion("ctc_wait", dataclass=CtcWaitConfig)
class ExactCtcWaitCriterion(FairseqCriterion):
    """α is on the task's card, where ``lag_control`` moves it."""

    def __init__(self, cfg: CtcWaitConfig, task: Any) -> None:
        super().__init__(task)
        if [cfg.target_lag, cfg.target_latency, cfg.delay_penalty].count(None) < 2:
            raise InputError(
                "--target-lag, --target-latency and --delay-penalty each set α; give one of them"
            )
        for name, target in ("lag", cfg.target_lag), ("latency", cfg.target_latency):
            if target is not None and not 1 <= target < math.inf:
                raise InputError(f"--target-{name} must be at least 1, not {target}")
        if not min(cfg.delay_penalty or 0, cfg.ctc_weight, cfg.gate_saturation) >= 0:
            raise InputError(
                "--delay-penalty, --ctc-weight and --gate-saturation cannot be negative"
            )
        if not (cfg.lattice_cells > 0 and 0 <= cfg.label_smoothing < 1):
            raise InputError("--lattice-cells must be above 0, and --label-smoothing below 1")
        self.cfg = cfg
        self.update = 0

    def set_num_updates(self, update: int) -> None:
        self.update = update

    def _sample(self, batch: Batch, ids: Tensor) -> Sample | None:
        if not self.training or self.cfg.lattice_cells == math.inf:
            return None
        positions, pieces = batch.source.size(1), batch.target.size(1)
        cells = sum(max(1, positions - j) for j in range(pieces))
        count = max(1, round(self.cfg.lattice_cells * batch.target.numel() / cells))
        chance = _chances(ids, pieces + 1, self.update)
        return Sample(chance[:, 1:], chance[:, 0].argsort()[:count])

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        inputs, cfg = sample["net_input"], self.cfg
        batch = Batch(inputs["src_tokens"], inputs["prev_output_tokens"], sample["target"])
        alpha, part = self.task.card.delay_penalty, self._sample(batch, sample["id"])
        _, terms = model(
            **inputs,
            objective=lambda m: ctc_wait_terms(m.cells(), batch, alpha, cfg.label_smoothing, part),
        )
        # With a target, α differs at each validation, and their losses must be comparable.
        charged = self.training or cfg.delay_penalty is not None
        loss = terms.cross_entropy + cfg.ctc_weight * (terms.ctc + charged * terms.delay_penalty)
        loss = loss + self.training * cfg.gate_saturation * terms.saturation
        size = len(batch.target) if cfg.sentence_avg else sample["ntokens"]
        log = {name: value.detach() for name, value in {"loss": loss, **terms._asdict()}.items()}
        counts = {"ntokens": sample["ntokens"], "nsentences": len(batch.target)}
        return loss, size, {**log, **counts, "sample_size": size}

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        """In bits, as fairseq's losses are. Each term is for a target piece that it has scored."""

        def total(key: str) -> Any:
            return sum(log.get(key, 0) for log in logging_outputs)

        counts = {"loss": "sample_size", "cross_entropy": "ntokens"}
        for key in "loss", "cross_entropy", "ctc", "delay_penalty":
            size = total(counts.get(key, "summed_pieces"))
            metrics.log_scalar(key, total(key) / size / math.log(2), size, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
