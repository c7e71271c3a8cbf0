"""Our decoder behind ``fairseq-generate``, ``fairseq-interactive`` and ``--eval-bleu``."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import torch
from fairseq import utils
from fairseq.dataclass.configs import GenerationConfig
from sacrebleu.metrics import BLEU
from torch import Tensor

from simulwait import policies
from simulwait.core.batching import decode
from simulwait.core.decoder import Decoder, LengthLimit
from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Model
from simulwait.core.search import Beam
from simulwait.fairseq_plugin.baselines.model import BaselineModel
from simulwait.fairseq_plugin.baselines.stock import StockModel
from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.networks.card import Card
from simulwait.policies.own_wait import FixedWait
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.text import reading
from simulwait.text.symbols import EOS, PAD

logger = logging.getLogger(__name__)

_DEFAULTS = GenerationConfig()
_UNSUPPORTED = (
    "nbest",
    "min_len",
    "sampling",
    "temperature",
    "prefix_size",
    "constraints",
    "score_reference",
    "match_source_len",
    "no_repeat_ngram_size",
    "diverse_beam_groups",
    "diversity_rate",
    "unkpen",
    "replace_unk",
    "print_alignment",
    "print_step",
    "lm_path",
    "retain_dropout",
)


class SimultaneousGenerator:
    """A generator for fairseq that decodes simultaneously. fairseq builds it before the weights are
    loaded, so it looks at the model only when it is used."""

    eos = EOS

    def __init__(self, card: Card, args: Any, options: Callable[[], Mapping[str, Any]]) -> None:
        def option(name: str) -> Any:
            return getattr(args, name, getattr(_DEFAULTS, name))

        for name in _UNSUPPORTED:
            if option(name) != getattr(_DEFAULTS, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply to this model")
        self.card, self.options, self.beam = card, options, getattr(args, "beam", 1)
        self.length_penalty = 0.0 if option("unnormalized") else option("lenpen")
        asked = option("max_len_a"), option("max_len_b")
        is_default = asked == (_DEFAULTS.max_len_a, _DEFAULTS.max_len_b)
        self.limit = LengthLimit() if is_default else LengthLimit(*asked)

    def _model(self, module: Any) -> Model:
        if isinstance(module, SimultaneousModel):
            return module.for_decoding()
        return (BaselineModel if self.card.is_baseline else StockModel)(self.card, module)

    def _decoder(self, model: Model) -> Decoder:
        policy = policies.select(model.info, self.options())
        # fairseq's default cannot be told from a user's choice, and is meant for whole sentences.
        is_default = self.beam == _DEFAULTS.beam and policy != FULL_SENTENCE
        if self.beam > 1 and (is_default or isinstance(policy, FixedWait)):
            logger.warning("decoding greedily, and not with --beam %d", self.beam)
            self.beam = 1
        search = Beam(self.beam, self.length_penalty)
        return Decoder(model, policy, search, self.limit, with_log_probs=True)

    @exit_on_input_error()
    def generate(
        self, models: list[Any], sample: dict[str, Any], **unused: Any
    ) -> list[list[dict[str, Any]]]:
        card, source = self.card, sample["net_input"]["src_tokens"]
        decoder, hypotheses = self._decoder(self._model(models[0])), []
        for row in source.tolist():
            hypothesis, text = decoder.begin(), ""
            for token in (token for token in row if token not in (PAD, EOS)):
                text += card.source.spelled[token]
                # A piece that is only a word's first mark belongs to that word.
                words = len(text.split()) + (card.source.spelled[token].isspace())
                hypothesis.arrive([(card.source.symbols[token], token)], words)
            hypothesis.end(EOS)
            hypotheses.append(hypothesis)
        decode(decoder, hypotheses)
        return [[self._result(hypothesis)] for hypothesis in hypotheses]

    def _result(self, hypothesis: Hypothesis) -> dict[str, Any]:
        scores = torch.tensor(hypothesis.log_probs or [0.0])
        return {
            "tokens": torch.tensor([*hypothesis.target, EOS]),
            "score": scores.sum() / len(scores) ** self.length_penalty,
            "positional_scores": scores,
            "attention": None,
            "alignment": None,
        }


class PieceCodec:
    """The checkpoint's subword models as fairseq's ``--bpe``, so that raw text goes in and out."""

    def __init__(self, card: Card) -> None:
        self._card = card

    def encode(self, line: str) -> str:
        if self._card.source.is_cut(line):  # the user has cut it already
            return line
        return " ".join(self._card.source.sentence_pieces(reading.clean(line)))

    def decode(self, line: str) -> str:
        # --post-process may have joined the pieces already.
        return self._card.target.text(line.split()) if self._card.target.is_cut(line) else line


def batch_bleu(task: Any, generator: Any, sample: dict[str, Any], model: Any, tokenize: str) -> Any:
    """``--eval-bleu``, over words. Unlike fairseq's own, it takes a tokeniser."""
    cfg = task.cfg

    def text(tokens: Tensor, unknown: str) -> str:
        line = task.tgt_dict.string(
            tokens.int().cpu(), cfg.eval_bleu_remove_bpe, unk_string=unknown
        )
        line = line if cfg.eval_bleu_remove_bpe else task.card.target.text(line.split())
        return task.tokenizer.decode(line) if task.tokenizer else line

    found = task.inference_step(generator, [model], sample)
    said = [text(best["tokens"], "UNKNOWNTOKENINHYP") for best, *_ in found]
    meant = [
        text(utils.strip_pad(row, task.tgt_dict.pad()), "UNKNOWNTOKENINREF")
        for row in sample["target"]
    ]
    if cfg.eval_bleu_print_samples:
        logger.info("example hypothesis: %s", said[0])
        logger.info("example reference: %s", meant[0])
    bleu = BLEU(tokenize="none" if cfg.eval_tokenized_bleu else tokenize, force=True)
    return bleu.corpus_score(said, [meant])
