"""All that a model needs beside its weights. A checkpoint carries it as plain JSON values."""

from dataclasses import dataclass
from typing import Any

from simulwait.core.errors import check_format
from simulwait.text.tagger import Tagger
from simulwait.text.vocabulary import Vocabulary

FORMAT = 3


@dataclass
class Card:
    source: Vocabulary
    target: Vocabulary
    target_unit: str = "word"  # "char" for a target written without spaces
    length_ratio: float = 1.0  # target pieces for each source piece, in training
    system: str = "full"  # as in results.json, or "multipath" for a model with several policies
    waitk: int | None = None  # the k of training
    backbone: str = "lstm"
    size: dict[str, Any] | None = None
    # [LAAL on the validation set, the price or the gate's bias that gave it], rising. The last is
    # for full sentences.
    lags: list[list[float]] | None = None
    join: bool = False  # whether people read the target without the corpus's spaces
    delay_penalty: float | None = None  # CTC-wait's α, as it was at the last update
    # The target of training: the paper's latency in pieces, or else LAAL in words.
    target_latency: float | None = None
    target_lag: float | None = None
    wait_bias: float = 0.0  # on the gate's log odds, which gave that latency at validation
    source_lang: str | None = None
    target_lang: str | None = None
    tagger: Tagger | None = None  # finds the source's sentence ends without punctuation
    beam: int = 1  # when the user names none
    length_penalty: float = 1.0

    def __post_init__(self) -> None:
        if (self.system, self.backbone) == ("ctc_wait", "lstm"):  # format 1
            self.system = "ctc_wait_rollout"

    @property
    def is_baseline(self) -> bool:
        """Whether the model is one of fairseq's own, and needs fairseq to run."""
        return self.system.startswith("fairseq_")

    def has_dictionaries_of(self, other: "Card") -> bool:
        same_source = self.source.symbols == other.source.symbols
        return same_source and self.target.symbols == other.target.symbols

    def to_json(self) -> dict[str, Any]:
        sides = {"source": self.source.to_json(), "target": self.target.to_json()}
        return {
            "format": FORMAT,
            **vars(self),
            **sides,
            "tagger": self.tagger and self.tagger.to_json(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], origin: object) -> "Card":
        values = dict(stored)
        check_format(values.pop("format", None), FORMAT, origin)
        for side in ("source", "target"):
            values[side] = Vocabulary.from_json(values[side])
        values["tagger"] = values.get("tagger") and Tagger.from_json(values["tagger"])
        return cls(**values)
