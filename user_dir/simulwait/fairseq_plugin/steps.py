"""A batch's forward and backward passes: fairseq's own, with the task's options around them."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from fairseq.criterions.cross_entropy import CrossEntropyCriterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.optim import FP16Optimizer, MemoryEfficientFP16Optimizer
from fairseq.optim.amp_optimizer import AMPOptimizer

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.fairseq_plugin.consistency import consistent_loss, doubled
from simulwait.fairseq_plugin.criterions.base import SimultaneousCriterion
from simulwait.fairseq_plugin.graphs import GraphedSteps, Loss, Sample
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.networks.kernels.allocator import keep_freed_memory
from simulwait.networks.kernels.hardware import has_bf16

logger = logging.getLogger(__name__)


@exit_on_input_error()
def _check_graphs_can_train(optimizer: Any) -> None:
    """A graph has no place for a loss scale that changes, or for hooks that send gradients."""
    if isinstance(optimizer, AMPOptimizer | FP16Optimizer | MemoryEfficientFP16Optimizer):
        raise InputError("--cuda-graphs trains in fp32 or with --mixed-bf16, not --fp16 or --amp")
    if torch.distributed.is_initialized():
        raise InputError("--cuda-graphs trains on one GPU; add --distributed-world-size 1")


@dataclass
class TrainingSteps:
    """Runs each batch with the task's options for speed and for consistency."""

    mixed_bf16: bool
    cuda_graphs: bool
    consistency: float
    _graphs: GraphedSteps | None = None

    def check(self, model: Any, criterion: Any) -> None:
        """Refuses the options that this model and criterion cannot train with."""
        if self.consistency and isinstance(criterion, SimultaneousCriterion):
            criterion.check_consistency()
        # A subclass may do what a graph cannot replay.
        is_plain = type(criterion) is CrossEntropyCriterion or (
            type(criterion) is LabelSmoothedCrossEntropyCriterion and not criterion.report_accuracy
        )
        if self.cuda_graphs and not (is_plain and isinstance(model, SimultaneousModel)):
            raise InputError(
                "--cuda-graphs needs one of simulwait's architectures, and a cross-entropy "
                "criterion without --report-accuracy"
            )

    def __call__(
        self, sample: Sample, model: Any, criterion: Any, optimizer: Any, update: int, ignore: bool
    ) -> Loss:
        keep_freed_memory()
        model.train()
        model.set_num_updates(update)
        device = sample["target"].device
        if self.mixed_bf16 and not has_bf16(device) and update == 0:
            logger.warning("this %s has no bf16: --mixed-bf16 is ignored", device.type)
        loss_of = partial(self._loss, model, criterion, isinstance(optimizer, AMPOptimizer))
        if self.consistency:
            sample = doubled(sample)
        if self.cuda_graphs and device.type == "cuda" and not ignore:
            if not self._graphs:
                _check_graphs_can_train(optimizer)
                self._graphs = GraphedSteps(loss_of, model.parameters(), criterion.sentence_avg)
            return self._graphs(sample)
        loss, sample_size, log = loss_of(sample)
        optimizer.backward(loss * 0 if ignore else loss)
        return loss, sample_size, log

    def _loss(self, model: Any, criterion: Any, amp: bool, sample: Sample) -> Loss:
        device = sample["target"].device
        amp, bf16 = amp and device.type == "cuda", self.mixed_bf16 and has_bf16(device)
        with torch.autocast(device.type, torch.float16 if amp else torch.bfloat16, amp or bf16):
            if self.consistency:
                return consistent_loss(self.consistency, criterion, model, sample)
            return criterion(model, sample)
