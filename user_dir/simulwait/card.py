"""All that a model needs beside its weights. A checkpoint carries it as plain JSON values."""

from dataclasses import dataclass
from typing import Any

from simulwait.data.vocabulary import Vocabulary
from simulwait.errors import InputError, check_format
from simulwait.policies.base import Policy
from simulwait.policies.delegated import Delegated
from simulwait.policies.wait_token import WaitToken
from simulwait.policies.waitk import FULL_SENTENCE, WaitK

FORMAT = 1


@dataclass
class Card:
    source: Vocabulary
    target: Vocabulary
    target_unit: str = "word"  # "char" for a target written without spaces
    length_ratio: float = 1.0  # target pieces for each source piece, in training
    system: str = "full"  # as in results.json
    waitk: int | None = None  # the k of training
    backbone: str = "lstm"
    size: dict[str, Any] | None = None

    @property
    def is_baseline(self) -> bool:
        """Whether the model is one of fairseq's own, and needs fairseq to run."""
        return self.system.startswith("fairseq_")

    def policy(self, waitk: int | None = None, catch_up: bool = False) -> Policy:
        """The policy that the model was trained for, or the wait-k that is imposed on it."""
        if waitk is not None and waitk < 1:
            raise InputError(f"--waitk must be at least 1, not {waitk}")
        if self.system == "ctc_wait" or self.is_baseline:
            if waitk or catch_up:
                raise InputError(
                    f"--waitk and --catch-up do not apply to a {self.system} model: "
                    "it decides by itself when to wait"
                )
            return Delegated() if self.is_baseline else WaitToken()
        if k := waitk or self.waitk:
            return WaitK(k, self.length_ratio if catch_up else 1.0)
        if catch_up:
            raise InputError("--catch-up needs --waitk with a full-sentence model")
        return FULL_SENTENCE

    def to_json(self) -> dict[str, Any]:
        sides = {"source": self.source.to_json(), "target": self.target.to_json()}
        return {"format": FORMAT, **vars(self), **sides}

    @classmethod
    def from_json(cls, stored: dict[str, Any], origin: object) -> "Card":
        values = dict(stored)
        check_format(values.pop("format", None), FORMAT, origin)
        for side in ("source", "target"):
            values[side] = Vocabulary.from_json(values[side])
        return cls(**values)
