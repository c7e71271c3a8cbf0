"""Assembles an engine's pieces into the words of a draft."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray

from simulwait.core.checks import UNKNOWN
from simulwait.pretrained.source import EncodedSource
from simulwait.pretrained.words import Unit

NO_WAIT = -30.0  # The log odds of waiting where there is nothing to wait for.


class Piece(NamedTuple):
    """A target piece that an engine has written."""

    number: int
    log_prob: float
    attention: ndarray  # to the source words
    wait: float  # the log odds that the model would wait before it


class DraftedWord(NamedTuple):
    """A word of a draft, with what a policy may know of it."""

    unit: Unit
    log_prob: float  # that of its least probable piece
    attention: ndarray  # that of the piece which looks furthest ahead
    wait: float = NO_WAIT  # the log odds that the model would wait before any of its pieces
    weights: Sequence[ndarray] = ()  # the attention of each of its pieces


class Assembly:
    """A target in three parts: committed words, drafted words, and the pieces of an open word."""

    def __init__(self, source: EncodedSource, committed: Sequence[Unit]) -> None:
        self.source, self._pieces = source, source.format.pieces
        self.is_spaced = not source.format.prompt.target.is_unspaced
        self.committed = list(committed)
        self.drafted: list[DraftedWord] = []
        self.open: list[Piece] = []

    def units(self) -> list[Unit]:
        return [*self.committed, *(word.unit for word in self.drafted)]

    def text(self) -> str:
        """All but the open word."""
        return "".join(unit.text for unit in self.units())

    def open_text(self) -> str:
        return self._pieces.spell([piece.number for piece in self.open])

    def piece_numbers(self) -> list[int]:
        """All that the engine is forced to begin with."""
        pieces = [piece for unit in self.units() for piece in unit.pieces]
        return [*self.source.format.prompt.start, *pieces, *(piece.number for piece in self.open)]

    def no_attention(self) -> ndarray:
        return numpy.zeros(len(self.source.words), numpy.float32)

    def add(self, piece: Piece) -> None:
        # A comma or a full stop that the model would wait for must not hold up its word.
        is_doubtful = self.source.may_wait and piece.wait > 0
        stands_alone = is_doubtful and self._pieces.name(piece.number) in (",", ".")
        if self.is_spaced and (self._pieces.begins_word(piece.number) or stands_alone):
            self.end_word()
        self.open.append(piece)
        if not self.is_spaced and "\ufffd" not in self.open_text():
            self.end_word()

    def end_word(self) -> None:
        """Pieces that spell nothing stay open, and go with the next word."""
        text = self.open_text()
        if UNKNOWN in text:
            text = self._with_unknown(text)
        if not text.strip():
            return
        numbers, log_probs, weights, waits = zip(*self.open, strict=True)
        unit = Unit(f"{text.strip()} " if self.is_spaced else text, numbers)
        attention = max(weights, key=lambda row: int(row.argmax()))
        doubt = numpy.logaddexp(0, waits).sum()
        wait = float(doubt + numpy.log(-numpy.expm1(-doubt)))
        self.drafted.append(DraftedWord(unit, min(log_probs), attention, wait, weights))
        self.open = []

    def _with_unknown(self, text: str) -> str:
        """Source characters that the model lacks come out as <unk>, and are put back in order. An
        <unk> inside another word than theirs is a letter that only the translation needs."""
        runs, written = self._pieces.unknown_runs(self.source.glossed.text), self.text()
        for run in list(runs):
            if run[1].strip() in written:
                written = written.replace(run[1].strip(), "", 1)
                runs.remove(run)

        def original(match: re.Match[str]) -> str:
            around = text[: match.start()][-1:], text[match.end() :][:1]
            letters = [character * character.isalpha() for character in around]
            for run in runs:
                neighbours = [character * character.isalpha() for character in (run[0], run[2])]
                if not any(letters) or neighbours == letters:
                    runs.remove(run)
                    return run[1]
            return UNKNOWN

        return re.sub(UNKNOWN, original, text)
