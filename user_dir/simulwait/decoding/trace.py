"""A simultaneous translation: what was written, and how much had been read by then."""

import unicodedata
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Trace:
    """One translated sentence, in SimulEval's units and in the model's own pieces."""

    source: str
    text: str  # the translation, spelled like the training targets
    target_unit: str  # "word", or "char" for a target written without spaces
    delays: list[int]  # for each target unit, the source words read when it was complete
    source_pieces: list[str]
    pieces: list[str]
    piece_delays: list[int]  # for each piece, the source pieces read when it was written
    waits: int  # steps at which the model output <wait>; under an adaptive policy, every read
    repeats: int  # steps at which it delayed by repeating a token

    @property
    def prediction(self) -> str:
        """The text as SimulEval logs it."""
        return self.text if self.target_unit == "word" else self.text.replace(" ", "")

    def to_json(self, index: int) -> dict[str, Any]:
        """A line of SimulEval's ``instances.log``, without the reference and with our fields."""
        return {
            "index": index,
            "prediction": self.prediction,
            "prediction_length": len(self.delays),
            "source_length": len(self.source.split()),
            **vars(self),
        }

    def table(self) -> str:
        """Each source piece above what was written after it; ``w`` is a wait (paper, Table 4)."""
        written: list[list[str]] = [[] for _ in self.source_pieces]
        for piece, delay in zip(self.pieces, self.piece_delays, strict=True):
            written[delay - 1].append(piece)
        top, bottom = "read ", "write"
        for piece, output in zip(self.source_pieces, written, strict=True):
            column = max(_width(top), _width(bottom)) + 2
            top += " " * (column - _width(top)) + piece
            bottom += " " * (column - _width(bottom)) + (" ".join(output) or "w")
        return f"{top}\n{bottom}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
