"""Our decoders behind ``fairseq-generate``, ``fairseq-interactive`` and ``--eval-bleu``."""

import logging
from typing import Any

import torch
from fairseq.dataclass.configs import GenerationConfig

from simulwait.card import Card
from simulwait.data import text
from simulwait.data.vocabulary import SPACE
from simulwait.decoding.batch import decode_batch
from simulwait.decoding.beam import beam_search
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.step import LengthLimit
from simulwait.errors import InputError
from simulwait.policies.base import Policy
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.symbols import EOS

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
    eos = EOS

    def __init__(self, models: list[Any], policy: Policy, args: Any) -> None:
        def option(name: str) -> Any:
            return getattr(args, name, getattr(_DEFAULTS, name))

        if len(models) > 1:
            raise InputError("simultaneous models cannot be ensembled; give one --path")
        for name in _UNSUPPORTED:
            if option(name) != getattr(_DEFAULTS, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply to this model")
        self.policy = policy
        self.beam = getattr(args, "beam", 1)
        if self.beam > 1 and policy != FULL_SENTENCE:
            # fairseq's default is 5, so this cannot be an error.
            logger.warning("--beam %d is ignored: a written word cannot be revised", self.beam)
            self.beam = 1
        self.length_penalty = 0.0 if option("unnormalized") else option("lenpen")
        asked = option("max_len_a"), option("max_len_b")
        is_default = asked == (_DEFAULTS.max_len_a, _DEFAULTS.max_len_b)
        self.limit = LengthLimit() if is_default else LengthLimit(*asked)

    def generate(
        self, models: list[Any], sample: dict[str, Any], **unused: Any
    ) -> list[list[dict[str, Any]]]:
        backbone, source = models[0].for_decoding(), sample["net_input"]["src_tokens"]
        if self.beam > 1:
            paths = beam_search(backbone, source, self.beam, self.limit, self.length_penalty)
        else:
            paths = decode_batch(backbone, self.policy, source, self.limit, with_log_probs=True)
        return [[self._hypothesis(path)] for path in paths]

    def _hypothesis(self, path: ReadWritePath) -> dict[str, Any]:
        scores = torch.tensor(path.log_probs or [0.0])
        return {
            "tokens": torch.tensor([*path.tokens, EOS]),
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
        if SPACE in line:  # the user has cut it already
            return line
        return " ".join(self._card.source.sentence_pieces(text.clean(line)))

    def decode(self, line: str) -> str:
        # --post-process may have joined the pieces already.
        return self._card.target.text(line.split()) if SPACE in line else line
