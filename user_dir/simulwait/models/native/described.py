"""The part of a ``Model`` that follows from its card: its text, and what it can do."""

import math
from collections.abc import Sequence

from simulwait.core.model import Codec, ModelInfo
from simulwait.core.words import Segmenter
from simulwait.models.native.card import Card
from simulwait.policies.lag import FixedStepWait, FixedWait, OwnWait, StepWait
from simulwait.text.codec import SubwordCodec
from simulwait.text.sentences import SentenceFinder
from simulwait.text.symbols import EOS, PAD, WAIT

DEFAULT_LAG = 3.0
_WAITS = {"ctc_wait": StepWait, "ctc_wait_rollout": FixedStepWait}


def model_info(card: Card) -> ModelInfo:
    wait = FixedWait if card.is_baseline else _WAITS.get(card.system, OwnWait)
    gated = issubclass(wait, StepWait)
    *calibrated, (whole, _) = card.lags or [[math.inf, 0]]
    default: dict[str, float] = {"lag": DEFAULT_LAG if card.lags else math.inf}
    return ModelInfo(
        source_end=EOS,
        target_end=EOS,
        banned=(WAIT, PAD),
        target_unit=card.target_unit,
        shown_without_spaces=card.join,
        segmented_source=card.source.is_segmented,
        source_lang=card.source_lang,
        target_lang=card.target_lang,
        length_ratio=card.length_ratio,
        default_policy={}
        if wait is not OwnWait
        else {"waitk": card.waitk}
        if card.waitk
        else default,
        default_beam=card.beam,
        length_penalty=card.length_penalty,
        own_wait=wait(card.wait_bias),
        # Between two prices, it is their log that is linear in the lag.
        lags=[(lag, value if gated else math.log(value)) for lag, value in calibrated],
        mean_source_length=whole,
        attends=not card.is_baseline,
    )


class Described:
    def __init__(self, card: Card) -> None:
        self.card, self.info = card, model_info(card)

    def codec(self, earlier: Sequence[str]) -> Codec:
        return SubwordCodec(self.card.source, self.card.target)

    def segmenter(self) -> Segmenter:
        # The tagger finds an end some words late, and then the model must take a shorter source.
        tagger = None if isinstance(self.info.own_wait, FixedWait) else self.card.tagger
        return SentenceFinder(self.card.source_lang, tagger, not self.info.segmented_source)

    def piece(self, token: int) -> str:
        return self.card.target.symbols[token]

    def spell(self, token: int) -> str:
        return self.card.target.spelled[token]
