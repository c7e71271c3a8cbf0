"""``--criterion ctc_wait``: the paper's objective (eq. 15), with its paths summed exactly."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Optional

import torch
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from omegaconf import II
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import flag
from simulwait.fairseq_plugin.criterions.base import Log, log_mean, logging_output
from simulwait.fairseq_plugin.criterions.calibrating import calibrate
from simulwait.fairseq_plugin.criterions.lag_control import LagControlledCriterion
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.fairseq_plugin.models.ctc_wait import CtcWaitModel
from simulwait.networks.losses.ctc_wait import SATURATION_WEIGHT, Batch, Sample, sampled_terms
from simulwait.networks.losses.lattice import greedy_path, lateness
from simulwait.policies.calibration import Pairs
from simulwait.text.symbols import PAD

_GATE_LOSSES = "ctc", "mistakes"


@dataclass
class CtcWaitConfig(FairseqDataclass):
    """The flags of ``CtcWaitCriterion``."""

    pace: str = flag("paper", "paper: every step reads a piece; free: only <wait> reads")
    target_lag: Optional[float] = flag(
        None, "the LAAL to train for, in words; default: half the source's length, and at most 5"
    )
    target_latency: Optional[float] = flag(
        None, "the paper's latency to train for instead, in pieces"
    )
    delay_penalty: Optional[float] = flag(None, "a fixed α instead; more waits less")
    gate_loss: str = flag(
        "ctc", "ctc: the paper's; mistakes: the expected number of wrong pieces, for --pace free"
    )
    ctc_weight: float = flag(1.0, "weight of the sum over paths; the paper's is 1")
    label_smoothing: float = flag(0.0, "of the cross-entropy term")
    gate_saturation: float = flag(
        SATURATION_WEIGHT, "weight of the term that keeps the gate from becoming too sure to learn"
    )
    lattice_cells: float = flag(
        0.4, "cells that an update's sum over paths scores, for each target piece; inf is all"
    )
    sentence_avg: bool = II("optimization.sentence_avg")


def _uniform(sentences: Tensor, columns: int, update: int) -> Tensor:
    """Uniform numbers [B, columns] that depend on each sentence's id and the update alone, so that
    the way in which batches are dealt out to devices changes nothing."""
    x = sentences.unsqueeze(1) * 4099 + torch.arange(columns, device=sentences.device)
    for salt in update, 0x9E3779B9, 0x85EBCA6B:
        x = ((x + salt) & 0xFFFFFFFF) * 0x45D9F3B & 0xFFFFFFFF
        x ^= x >> 16
    return (x >> 8) / 2**24


@register_criterion("ctc_wait", dataclass=CtcWaitConfig)
class CtcWaitCriterion(LagControlledCriterion):
    """CTC-wait's loss: cross-entropy + CTC + delay penalty. A subclass may replace
    ``delay_penalty``. ``alpha`` is its weight, which follows the target lag."""

    config_type = CtcWaitConfig

    def __init__(self, cfg: CtcWaitConfig, task: Any) -> None:
        super().__init__(cfg, task)
        cfg = self.cfg
        if cfg.pace not in ("paper", "free"):
            raise InputError(f"--pace must be paper or free, not {cfg.pace}")
        if cfg.gate_loss not in _GATE_LOSSES:
            raise InputError(f"--gate-loss must be ctc or mistakes, not {cfg.gate_loss}")
        if cfg.gate_loss == "mistakes" and cfg.pace != "free":
            raise InputError("--gate-loss mistakes needs --pace free")
        if not cfg.gate_saturation >= 0:
            raise InputError("--gate-saturation cannot be negative")
        if not (cfg.lattice_cells > 0 and 0 <= cfg.label_smoothing < 1):
            raise InputError("--lattice-cells must be above 0, and --label-smoothing below 1")
        self._rate = int(cfg.pace == "paper")  # the pieces that a write reads

    def delay_penalty(self, batch: Batch) -> Tensor:
        """What it costs, before α, to write target piece j at source position i: [B, J, S]."""
        return lateness(batch.source, batch.target)

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, Log]:
        inputs, cfg = sample["net_input"], self.cfg
        batch = Batch(inputs["src_tokens"], inputs["prev_output_tokens"], sample["target"])
        costs, part = self.alpha * self.delay_penalty(batch), self._sample(batch, sample["id"])
        _, terms, saturation, wait_odds = model(
            **inputs,
            objective=lambda m: sampled_terms(
                m.core, batch, costs, cfg.pace, cfg.label_smoothing, part, cfg.gate_loss != "ctc"
            ),
        )
        # With a target, α differs at each validation, and their losses must be comparable.
        charged = self.training or not self.is_controlled
        loss = terms.cross_entropy + cfg.ctc_weight * (terms.ctc + charged * terms.delay_penalty)
        loss = loss + self.training * cfg.gate_saturation * saturation
        log = {"loss": loss, **terms._asdict()}
        log[cfg.gate_loss] = log.pop("ctc")
        if self.training:
            log = self._training_log(log, batch, part.rows if part else slice(None), wait_odds)
        size = len(batch.target) if cfg.sentence_avg else sample["ntokens"]
        return loss, size, logging_output(sample, size, {"summed_pieces": sample["ntokens"]} | log)

    def _sample(self, batch: Batch, ids: Tensor) -> Sample | None:
        if not self.training or self.cfg.lattice_cells == math.inf:
            return None
        positions, pieces = batch.source.size(1), batch.target.size(1)
        cells = sum(max(1, positions - self._rate * j) for j in range(pieces))
        count = max(1, round(self.cfg.lattice_cells * batch.target.numel() / cells))
        uniform = _uniform(ids, pieces + 1, self.update)
        return Sample(uniform[:, 1:], uniform[:, 0].argsort()[:count])

    def _training_log(
        self, terms: Log, batch: Batch, rows: Tensor | slice, wait_odds: Tensor
    ) -> Log:
        """The terms as plain numbers, and the lags of the sentences whose paths were summed. They
        come from the device in one copy, since each copy waits for a GPU."""
        source, target = batch.source[rows], batch.target[rows]
        sides = greedy_path(wait_odds, source, target, self._rate), source, target
        parts = torch.stack(list(terms.values())).detach(), *sides
        copied = torch.cat([part.flatten().float() for part in parts]).cpu()
        values, *tables = copied.split([part.numel() for part in parts])
        log = Counter(dict(zip(terms, map(float, values.numpy()), strict=True)))
        paths, sources, targets = (t.long().view(len(source), -1).numpy().tolist() for t in tables)
        for path, *pair in zip(paths, sources, targets, strict=True):
            positions, pieces = ([token for token in side if token != PAD] for side in pair)
            log["summed_pieces"] += len(pieces)
            if self.target:
                log.update(self.path_log(positions, pieces, path[: len(pieces)], self._rate))
        return dict(log)

    def prepare(self, model: Any) -> None:
        if not isinstance(model, CtcWaitModel):
            raise InputError(
                "--criterion ctc_wait needs --arch lstm_ctc_wait or transformer_ctc_wait"
            )
        model.card.pace = self.cfg.pace

    def check_consistency(self) -> None:
        if self.cfg.lattice_cells == math.inf:
            raise InputError("--consistency compares sampled cells; give a finite --lattice-cells")

    def before_validation(self, model: SimultaneousModel, held_out: Pairs) -> dict[str, float]:
        return calibrate(model, held_out, self.target) | {"alpha": self.alpha}

    @staticmethod
    def reduce_metrics(logging_outputs: list[Log]) -> None:
        """Each term is logged for a target piece that it has scored."""
        log_mean(logging_outputs, "loss")
        log_mean(logging_outputs, "cross_entropy", "ntokens")
        for key in *_GATE_LOSSES, "delay_penalty":
            if any(key in log for log in logging_outputs):
                log_mean(logging_outputs, key, "summed_pieces")
