"""One prefix's draft in the making: which pieces to ask an engine for, and the words they spell."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy
import torch
from numpy import ndarray

from simulwait.core.model import Draft, Prefix
from simulwait.core.words import CLOSERS
from simulwait.models.pretrained.engine import Continuation, Request
from simulwait.models.pretrained.glossary import Term
from simulwait.models.pretrained.pieces import UNKNOWN
from simulwait.models.pretrained.reading import Reading
from simulwait.models.pretrained.words import TARGET_END, Unit

_STOPS = ".?!。？！"
_SURE_END = math.log(0.97)
# Of a translation, as shares of the usual length; set on T5's dev set.
_LEAST_WITH_STOP, _LEAST_WITHOUT_STOP, _LEAST_HEADLINE = 0.65, 1.4, 0.9
_SURE = -30.0  # the log odds of waiting, where there is nothing to wait for


class _Drafted(NamedTuple):
    unit: Unit
    log_prob: float  # of its least probable piece
    attention: ndarray  # of the piece that looks furthest ahead, to the source words
    wait: float = _SURE  # the log odds that the model would wait before one of its pieces


class _Piece(NamedTuple):
    number: int
    log_prob: float
    attention: ndarray
    wait: float


def _has_stop(text: str) -> bool:
    return text.rstrip(f"{CLOSERS} ").endswith(tuple(_STOPS))


class Job:
    """Give it each ``request``'s continuation until it ``is_done``. ``ratio`` is the usual units
    for a source word, if the model has learned to wait."""

    def __init__(self, reading: Reading, prefix: Prefix, whole: bool, ratio: float | None) -> None:
        self._reading, self._setting, self._pieces = (
            reading,
            reading.setting,
            reading.setting.pieces,
        )
        self._spaced = not self._setting.prompt.target.is_unspaced
        self.has_ended, self._words, self._glossed = (
            reading.has_ended,
            reading.words,
            reading.glossed,
        )
        self._written: list[Unit] = list(prefix.target)
        self._drafted: list[_Drafted] = []
        self._open: list[_Piece] = []  # of a word that may go on
        self._fixed = 0  # drafted words that a term has to come after
        self._usual = ratio * len(self._words) if ratio and self.has_ended else None
        self.needs_details = not self.has_ended or bool(ratio or self._glossed.terms)
        self.hesitates = False  # whether the model's last end was not taken for one
        self._whole = whole or self.has_ended or bool(self._glossed.terms)
        self._guess = [piece for unit in prefix.cache or () for piece in unit.pieces]
        self._limit = reading.limit
        self._closed = not self._glossed.text  # whether the model has come to its end
        self.is_done = self._closed or self._is_full()

    def _units(self) -> list[Unit]:
        return [*self._written, *(word.unit for word in self._drafted)]

    def _target(self) -> list[int]:
        pieces = [piece for unit in self._units() for piece in unit.pieces]
        return [*self._setting.prompt.start, *pieces, *(piece.number for piece in self._open)]

    def _is_full(self) -> bool:
        return len(self._target()) >= self._limit

    @property
    def request(self) -> Request:
        source, target = self._reading.source, self._target()
        guess = [] if self._drafted or self._open else self._guess
        if self.hesitates:
            return Request(source, target, 1, goes_on=True)
        if self._whole:
            return Request(source, target, self._limit - len(target), None, guess)
        enough = self._pieces.begins_word if self._spaced else bool
        return Request(
            source, target, self._limit - len(target), enough, guess, self._reading.may_wait
        )

    def would_join(self, piece: int) -> bool:
        """Whether the piece would lengthen a word that is given out. A mark may stand alone."""
        is_first = self._written and not (self._open or self._drafted)
        return bool(self._spaced and is_first and self._pieces.lengthens(piece))

    def add(self, continuation: Continuation) -> None:
        pieces, self.hesitates = continuation.pieces, False
        log_probs = continuation.log_probs or [0.0] * len(pieces)
        waits = continuation.end_odds or [_SURE] * len(pieces)
        for piece in map(_Piece, pieces, log_probs, self._by_word(continuation), waits):
            if piece.number in self._pieces.ends:
                self.hesitates = self._is_wait(piece)
                self._closed = not self.hesitates
                break
            if self._spaced and (self._pieces.begins_word(piece.number) or self._is_early(piece)):
                self._end_word()
            self._open.append(piece)
            if not self._spaced and "\ufffd" not in self._spell_open():
                self._end_word()
        is_over = self._closed or self._is_full()
        if self._closed:
            self._drop_guessed_stop()
        if self._closed or (is_over and self.has_ended):
            self._end_word()
        # Another word has begun, for the last of an unfinished sentence is never written.
        self.is_done = is_over or (not self._whole and len(self._drafted) > (not self._spaced))
        if is_over and self._force_term():
            self.is_done = self._closed or self._is_full()

    def _is_wait(self, end: _Piece) -> bool:
        """A model that has learned to wait goes on doing so where it doubts, even once the source
        has ended. So an end that it is not sure of counts only after enough words."""
        if self._usual is None or end.log_prob > _SURE_END:
            return False
        units, last = self._units(), self._spell_open()
        if _has_stop("".join(unit.text for unit in units) + last):
            share = _LEAST_WITH_STOP
        else:
            share = _LEAST_WITHOUT_STOP if _has_stop(self._glossed.text) else _LEAST_HEADLINE
        return len(units) + bool(last) < share * self._usual

    def _is_early(self, piece: _Piece) -> bool:
        """A comma or a full stop that the model would wait for does not hold up its word."""
        is_doubtful = self._reading.may_wait and piece.wait > 0
        return is_doubtful and self._pieces.name(piece.number) in (",", ".")

    def _nowhere(self) -> ndarray:
        return numpy.zeros(len(self._words), numpy.float32)

    def _by_word(self, continuation: Continuation) -> ndarray | list[ndarray]:
        """[pieces, source words]. Attention to the prompt and to special tokens is left out."""
        if continuation.attention is None or not self.needs_details:
            return [self._nowhere()] * len(continuation.pieces)
        return continuation.attention.numpy() @ self._reading.owners

    def _spell_open(self) -> str:
        return self._pieces.spell([piece.number for piece in self._open])

    def _drop_guessed_stop(self) -> None:
        """The model closes any prefix as if it were a sentence."""
        if self.has_ended or self._words[-1][-1] in _STOPS:
            return
        if len(self._open) > 1 and self._pieces.spell([self._open[-1].number]) in tuple(_STOPS):
            self._open.pop()

    def _end_word(self) -> None:
        """Pieces that spell nothing go with the next word."""
        text = self._spell_open()
        if UNKNOWN in text:
            text = self._with_unknown(text)
        if not text.strip():
            return
        pieces = tuple(piece.number for piece in self._open)
        unit = Unit(f"{text.strip()} " if self._spaced else text, pieces)
        attention = max((piece.attention for piece in self._open), key=lambda a: int(a.argmax()))
        log_prob = min(piece.log_prob for piece in self._open)
        doubt = sum(numpy.logaddexp(0, piece.wait) for piece in self._open)
        wait = float(doubt + numpy.log(-numpy.expm1(-doubt)))
        self._drafted.append(_Drafted(unit, log_prob, attention, wait))
        self._open = []

    def _with_unknown(self, text: str) -> str:
        """Characters that the model lacks come out as <unk>, and are put back in their order."""
        used = sum(self._pieces.spell(unit.pieces).count(UNKNOWN) for unit in self._units())
        runs = iter(self._pieces.unknown_runs(self._glossed.text)[used:])
        return "".join(next(runs, "") if character == UNKNOWN else character for character in text)

    def _owed(self) -> Iterator[Term]:
        text = "".join(unit.text for unit in self._units()).casefold()
        for term in self._glossed.terms:
            if (target := term.target.casefold()) in text:
                text = text.replace(target, " ", 1)
            else:
                yield term

    def _force_term(self) -> bool:
        """A term that was not copied takes the place of the word that attends to it, and the rest
        is drafted again. Failing that, it is added at the sentence's end."""
        for term in self._owed():
            free = range(self._fixed, len(self._drafted))
            weights = [self._drafted[n].attention for n in free]
            aligned = [a.any() and int(a.argmax()) in term.positions for a in weights]
            if any(aligned):
                del self._drafted[free[aligned.index(True)] :]
                self._open, self._closed = [], False
                self._append(term)
                self._limit = min(self._limit + len(term.target), self._setting.longest_target)
                return True
        return False

    def _append(self, term: Term) -> None:
        pieces = self._pieces.of_target(term.target, is_first=not self._units())
        attention = self._nowhere()
        attention[term.positions[-1]] = 1
        unit = Unit(term.target + " " * self._spaced, pieces)
        self._drafted.append(_Drafted(unit, 0.0, attention))
        self._fixed = len(self._drafted)

    def draft(self) -> Draft:
        if self.has_ended:
            if not self._units():  # no sentence has an empty translation
                return Draft((Unit(f"{self._glossed.text} "), TARGET_END))
            for term in list(self._owed()):
                self._append(term)
        words = self._drafted
        if self._closed or not words:
            words = [*words, _Drafted(TARGET_END, 0.0, self._nowhere())]
        units, log_probs, attention, waits = zip(*words, strict=True)
        return Draft(units, log_probs, tuple(map(torch.from_numpy, attention)), waits)
