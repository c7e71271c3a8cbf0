"""All that a model needs beside its weights. A checkpoint carries it as plain JSON values."""

import math
from dataclasses import dataclass
from typing import Any

from simulwait.core.errors import check_format
from simulwait.text.tagger import Tagger
from simulwait.text.vocabulary import Vocabulary

FORMAT = 4
# Older cards also held these, which are the state of a criterion.
CRITERION_FIELDS = "delay_penalty", "target_latency", "target_lag"


@dataclass
class Card:
    """The vocabularies, the network's kind and size, and the policy of one of our models."""

    source: Vocabulary
    target: Vocabulary
    target_unit: str = "word"  # "char" for a target written without spaces
    length_ratio: float = 1.0  # target pieces for each source piece, in training
    system: str = "full"  # as in results.json, or "multipath" for a model with several policies
    pace: str = "paper"  # CTC-wait's: "paper" if every step reads, or "free" if only <wait> does
    waitk: int | None = None  # the k of training
    backbone: str = "lstm"
    size: dict[str, Any] | None = None
    # The rows of the model's ``LagTable``, and the mean length of the sources that gave them.
    lags: list[tuple[float, float]] | None = None
    mean_source_length: float | None = None
    join: bool = False  # whether people read the target without the corpus's spaces
    wait_bias: float = 0.0  # on the score of <wait>; it gave the target lag at validation
    source_lang: str | None = None
    target_lang: str | None = None
    tagger: Tagger | None = None  # finds the source's sentence ends without punctuation
    beam: int = 1  # when the user names none
    length_penalty: float = 1.0

    @property
    def is_baseline(self) -> bool:
        """Whether the model is one of fairseq's own, and needs fairseq to run."""
        return self.system.startswith("fairseq_")

    def has_dictionaries_of(self, other: "Card") -> bool:
        same_source = self.source.symbols == other.source.symbols
        return same_source and self.target.symbols == other.target.symbols

    def take_policy_of(self, other: "Card") -> None:
        """Copies the pace and all that was calibrated."""
        self.pace, self.wait_bias = other.pace, other.wait_bias
        self.lags, self.mean_source_length = other.lags, other.mean_source_length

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
        return cls.from_stored(values)

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> "Card":
        """A card from the values of a checkpoint or a bundle, whose vocabularies have been read."""
        values = values if "pace" in values else _migrated(values)
        values["tagger"] = values.get("tagger") and Tagger.from_json(values["tagger"])
        values["lags"] = values.get("lags") and [(lag, setting) for lag, setting in values["lags"]]
        return cls(**values)


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """The values of a card from before checkpoints had format 4, and bundles format 3."""
    values = {name: value for name, value in stored.items() if name not in CRITERION_FIELDS}
    if (values["system"], values["backbone"]) == ("ctc_wait", "lstm"):  # format 1
        values["system"] = "ctc_wait_rollout"
    if values.get("lags"):  # The last row was the full sentence's, and a price was not its log.
        *rows, (values["mean_source_length"], _) = values["lags"]
        is_bias = values["system"] == "ctc_wait"
        values["lags"] = [(lag, value if is_bias else math.log(value)) for lag, value in rows]
    return values
