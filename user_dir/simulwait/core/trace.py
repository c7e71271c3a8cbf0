"""A simultaneous translation: what was written, and how much source had arrived by then."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from simulwait.core.words import unsplit


@dataclass(frozen=True)
class Trace:
    """A translated text. Every score, plot and subtitle is made from these.

    One that is read from another system's log has no pieces, and only one of speech has times.
    """

    source: str
    text: str  # the translation, spelled like the training targets
    target_unit: str  # "word", or "char" for a target written without spaces
    delays: list[int]  # for each target unit, the source words read when it was complete
    source_length: int  # in words; in a script without spaces, each character is one
    source_pieces: list[str] | None = None
    pieces: list[str] | None = None
    piece_delays: list[int] | None = None  # for each piece, the source pieces read by then
    source_piece_count: int | None = None
    waits: int | None = None  # steps at which the decoder read and did not write
    repeats: int | None = None  # steps at which a roll-out model delayed by repeating a token
    forced_waits: int | None = None  # waits between pieces that the policy did not ask for
    span: tuple[float, float] | None = None  # when the source began and ended, in seconds
    times: list[float] | None = None  # for each target unit, when its source was there
    computed_times: list[float] | None = None  # and when it was ready, on this machine
    reference: str | None = None

    @property
    def prediction(self) -> str:
        """The text as SimulEval logs it."""
        return self.text if self.target_unit == "word" else self.text.replace(" ", "")

    def to_json(self, index: int) -> dict[str, Any]:
        """A line of SimulEval's ``instances.log``, with our fields."""
        return {
            "index": index,
            "prediction": self.prediction,
            "prediction_length": len(self.delays),
            **{name: value for name, value in vars(self).items() if value is not None},
        }

    def table(self) -> str:
        """Each source piece above what was written after it; ``w`` is a wait (paper, Table 4)."""
        if not self.source_pieces:  # then the text has passed through
            return f"read   {self.source}".rstrip() + f"\nwrite  {self.text}".rstrip()
        written: list[list[str]] = [[] for _ in self.source_pieces]
        for piece, delay in zip(self.pieces or [], self.piece_delays or [], strict=True):
            written[delay - 1].append(piece)
        top, bottom = "read ", "write"
        for piece, output in zip(self.source_pieces, written, strict=True):
            column = max(_width(top), _width(bottom)) + 2
            top += " " * (column - _width(top)) + piece
            bottom += " " * (column - _width(bottom)) + (" ".join(output) or "w")
        return f"{top}\n{bottom}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def joined(sentences: Sequence[Trace], separator: str = " ", characters: bool = False) -> Trace:
    """Sentences that follow each other, as one text. No delay then lies past its end."""

    def chained(name: str) -> list[Any]:
        return [item for sentence in sentences for item in getattr(sentence, name) or ()]

    def delays(name: str, lengths: list[int]) -> list[int]:
        *starts, total = accumulate(lengths, initial=0)
        pairs = zip(sentences, starts, strict=True)
        return [min(start + d, total) for s, start in pairs for d in getattr(s, name)]

    first, last = sentences[0], sentences[-1]
    lengths = [sentence.source_length for sentence in sentences]
    piece_counts = [sentence.source_piece_count or 0 for sentence in sentences]
    late = (first.delays or [0])[-1] > lengths[0] or (first.piece_delays or [0])[-1] > piece_counts[
        0
    ]
    if first is last and not late:
        return first
    return Trace(
        source=unsplit([sentence.source for sentence in sentences], characters),
        text=separator.join(filter(None, (sentence.text for sentence in sentences))),
        target_unit=first.target_unit,
        delays=delays("delays", lengths),
        source_length=sum(lengths),
        source_pieces=chained("source_pieces"),
        pieces=chained("pieces"),
        piece_delays=delays("piece_delays", piece_counts),
        source_piece_count=sum(piece_counts),
        waits=sum(sentence.waits or 0 for sentence in sentences),
        repeats=sum(sentence.repeats or 0 for sentence in sentences),
        forced_waits=sum(sentence.forced_waits or 0 for sentence in sentences),
        span=first.span and last.span and (first.span[0], last.span[1]),
        times=None if first.times is None else chained("times"),
        computed_times=None if first.times is None else chained("computed_times"),
    )
