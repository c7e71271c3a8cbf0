"""The part of a ``Model`` that follows from its card: its text, and what it can do."""

import math
from collections.abc import Sequence

from simulwait.core.model import Codec, LagTable, ModelInfo
from simulwait.core.words import Segmenter
from simulwait.networks.card import Card
from simulwait.policies.ctc_wait import FreePace, PaperPace, RolloutPace
from simulwait.policies.own_wait import FixedWait, OwnWait
from simulwait.text.codec import SubwordCodec
from simulwait.text.sentences import SentenceFinder
from simulwait.text.symbols import EOS, PAD, WAIT

DEFAULT_LAG = 3.0


def _own_wait(card: Card) -> OwnWait:
    if card.system == "ctc_wait":
        return (FreePace if card.pace == "free" else PaperPace)(card.wait_bias)
    if card.system == "ctc_wait_rollout":
        return RolloutPace()
    return FixedWait() if card.is_baseline else OwnWait()


def model_info(card: Card) -> ModelInfo:
    """What a model with this card can do, and its default policy."""
    wait = _own_wait(card)
    default: dict[str, float] = {}
    if type(wait) is OwnWait:
        lag = DEFAULT_LAG if card.lags else math.inf
        default = {"waitk": card.waitk} if card.waitk else {"lag": lag}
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
        default_policy=default,
        default_beam=card.beam,
        length_penalty=card.length_penalty,
        own_wait=wait,
        lag_table=LagTable(wait, card.lags, card.mean_source_length or math.inf)
        if card.lags
        else None,
        attends=not card.is_baseline,
    )


class NetworkInfo:
    """The methods of a ``Model`` that need only its card, and no weights."""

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
