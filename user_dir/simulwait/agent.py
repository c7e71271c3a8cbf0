"""All that imports SimulEval: the agent, and RIBES as one of its quality metrics."""

import argparse
import logging
from pathlib import Path
from statistics import fmean
from typing import Any

from simuleval.agents import TextToTextAgent
from simuleval.agents.actions import Action, ReadAction, WriteAction
from simuleval.evaluator.scorers.quality_scorer import (
    QualityScorer,
    add_sacrebleu_args,
    register_quality_scorer,
)

from simulwait import options
from simulwait.errors import InputError, exit_on_input_error
from simulwait.scoring.pitfalls import simuleval_warnings
from simulwait.scoring.quality import Quality

__all__ = ["Agent"]

logger = logging.getLogger(__name__)


class Agent(TextToTextAgent):
    """``simuleval --agent-class simulwait.agent.Agent --model CHECKPOINT …``"""

    @exit_on_input_error()
    def __init__(self, args: argparse.Namespace) -> None:
        given = vars(args)
        if given.get("fp16") or given.get("dtype") == "fp16":
            raise InputError("the agent does not run in fp16; use --weights bf16")
        if given.get("computation_aware") or given.get("eval_latency_unit") == "spm":
            raise InputError("--computation-aware and --eval-latency-unit spm are not supported")
        self._translator = options.load(args)
        self._unit = given.get("eval_latency_unit", self._translator.target_unit)
        self._options = options.policy_options(args)
        if self._unit == "word" and self._translator.target_unit == "char":
            logger.warning("this model writes without spaces; give --eval-latency-unit char")
        if given.get("source") and given.get("target"):
            tokenize = given.get("sacrebleu_tokenizer", "13a")
            for warning in simuleval_warnings(Path(args.source), Path(args.target), tokenize):
                logger.warning(warning)
        super().__init__(args)

    @staticmethod
    def add_args(parser: argparse.ArgumentParser) -> None:
        options.add_model_arguments(parser)
        options.add_policy_arguments(parser)

    def reset(self) -> None:
        super().reset()
        self._stream = self._translator.stream(unit=self._unit, **self._options)
        self._pushed = 0

    @exit_on_input_error()
    def policy(self) -> Action:
        """SimulEval sends a word on every turn, so all that can be written goes in one action."""
        written = []
        for word in self.states.source[self._pushed :]:
            written += self._stream.push(word)
        self._pushed = len(self.states.source)
        if self.states.source_finished:
            return WriteAction(" ".join(written + self._stream.finish()), finished=True)
        return WriteAction(" ".join(written), finished=False) if written else ReadAction()


@register_quality_scorer("RIBES")
class RibesScorer(QualityScorer):
    """``simuleval --user-dir user_dir --quality-metrics BLEU RIBES …``"""

    def __init__(self, tokenize: str) -> None:
        super().__init__()
        self._tokenize = tokenize

    @staticmethod
    def add_args(parser: argparse.ArgumentParser) -> None:
        add_sacrebleu_args(parser)

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> "RibesScorer":
        return cls(args.sacrebleu_tokenizer)

    @exit_on_input_error()
    def __call__(self, instances: dict[int, Any]) -> float:
        hypotheses = [instance.prediction for instance in instances.values()]
        references = [instance.reference for instance in instances.values()]
        return fmean(Quality(hypotheses, references, self._tokenize).ribes)
