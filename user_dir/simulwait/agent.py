"""All that imports SimulEval: the agent, and RIBES as one of its quality metrics."""

import argparse
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy
from simuleval.agents import TextToTextAgent
from simuleval.agents.actions import Action, ReadAction, WriteAction
from simuleval.data.dataloader.t2t_dataloader import TextToTextDataloader
from simuleval.evaluator.scorers.quality_scorer import (
    QualityScorer,
    add_sacrebleu_args,
    register_quality_scorer,
)

from simulwait.cli import options
from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.core.events import Event, Text, Words
from simulwait.core.words import UNSPACED, Word, split
from simulwait.live.talk.assembly import assemble
from simulwait.scoring.logs import SETTINGS, SETTINGS_FORMAT
from simulwait.scoring.pitfalls import simuleval_warnings
from simulwait.scoring.quality import Quality, choose_tokenizer
from simulwait.text import reading
from simulwait.text.files import write_json

__all__ = ["Agent"]

logger = logging.getLogger(__name__)

_SOUNDS = ".wav", ".flac", ".ogg", ".mp3", ".opus", ".aiff"


def _is_of_speech(args: argparse.Namespace) -> bool:
    """Whether the source is speech. A list of sound files is not to be translated as text."""
    given = vars(args)
    if given.get("asr") or given.get("source_type") == "speech":
        return True
    first = next(reading.raw_lines(Path(given["source"])), "") if given.get("source") else ""
    return first.strip().lower().endswith(_SOUNDS) and os.path.isfile(first.strip())  # noqa: PTH113


class Agent(TextToTextAgent):
    """A SimulEval agent that translates text or speech with any model of simulwait.

    ``simuleval --agent-class simulwait.agent.Agent --model CHECKPOINT …``
    """

    @exit_on_input_error()
    def __init__(self, args: argparse.Namespace) -> None:
        given = vars(args)
        if given.get("fp16") or given.get("dtype") == "fp16":
            raise InputError("the agent does not run in fp16; use --weights bf16")
        if given.get("eval_latency_unit") == "spm":
            raise InputError("--eval-latency-unit spm is not supported")
        self.source_type = "speech" if _is_of_speech(args) else "text"
        if given.get("computation_aware") and self.source_type == "text":
            raise InputError("--computation-aware needs speech as the source")
        talk = options.single_talk(args, "stepped" if self.source_type == "speech" else None)
        (self._translator,) = talk.translators
        self._options = replace(
            talk, stream=replace(talk.stream, unit=given.get("eval_latency_unit"))
        )
        if self.source_type == "text" and given.get("source") and given.get("target"):
            self._check_files(args)
        if given.get("output"):  # SimulEval's own log has no place for these.
            about = self._translator.describe(talk.stream.keywords())
            write_json(Path(args.output) / SETTINGS, {"format": SETTINGS_FORMAT, **about})
        super().__init__(args)

    def _check_files(self, args: argparse.Namespace) -> None:
        sources, references = reading.read_parallel(Path(args.source), Path(args.target))
        if len({len(reading.read_lines(Path(name))) for name in (args.source, args.target)}) > 1:
            raise InputError(
                "SimulEval needs equally many lines; the longer file ends in blank ones"
            )
        for number, line in enumerate(sources, 1):
            reading.check_source(f"{args.source}:{number}", line, args.no_split)
        if not self._translator.model.info.segmented_source and any(map(UNSPACED.search, sources)):
            # SimulEval would send, and count, such a sentence as one word.
            TextToTextDataloader.preprocess_source = lambda _, line: split(line, characters=True)
        if reading.is_unsegmented(references) and vars(args).get("eval_latency_unit") == "word":
            logger.warning("the references have no spaces; leave out --eval-latency-unit word")
        for warning in simuleval_warnings(Path(args.target)):
            logger.warning(warning)

    @staticmethod
    def add_args(parser: argparse.ArgumentParser) -> None:
        """SimulEval's defaults suit only references with spaces, so others get their own."""
        options.add_model_arguments(parser)
        options.add_recogniser_arguments(parser)
        parser.set_defaults(source_segment_size=80)  # milliseconds; text ignores it
        early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        early.add_argument("--target", type=Path)
        if (target := early.parse_known_args()[0].target) and target.is_file():
            with exit_on_input_error():
                references = reading.read_lines(target)
            if reading.is_unsegmented(references):
                tokenizer = choose_tokenizer(references)
                parser.set_defaults(eval_latency_unit="char", sacrebleu_tokenizer=tokenizer)

    def reset(self) -> None:
        super().reset()
        self._talk = assemble(self._options)
        if self.source_type == "speech":
            from simulwait.live.speech.audio import Resampler

            self._resampler = Resampler()

    def _events(self) -> list[Event]:
        states, talk = self.states, self._talk
        new, states.source = states.source, []
        if self.source_type == "text":
            events = [event for word in new for event in talk.push(Words(None, [Word(word)]))]
        else:
            events = talk.hear(self._resampler.samples(numpy.array(new), states.source_sample_rate))
            events += talk.hear(self._resampler.rest()) if states.source_finished else []
        return events + (talk.finish() if states.source_finished else [])

    @exit_on_input_error()
    def policy(self) -> Action:
        """SimulEval sends a word on every turn, so all that can be written goes in one action."""
        written = [event.unit for event in self._events() if isinstance(event, Text)]
        if self.states.source_finished:
            return WriteAction(" ".join(written), finished=True)
        return WriteAction(" ".join(written), finished=False) if written else ReadAction()


@register_quality_scorer("RIBES")
class RibesScorer(QualityScorer):
    """RIBES for SimulEval: ``simuleval --user-dir user_dir --quality-metrics BLEU RIBES …``"""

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
        return float(Quality(hypotheses, references, self._tokenize).scores()["ribes"])
