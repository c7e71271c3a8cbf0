"""Makes the draft for one prefix: it says what to ask an engine for, and when that is enough."""

import math

from numpy import ndarray

from simulwait.core.model import Draft, Prefix
from simulwait.pretrained.assembly import NO_WAIT, Assembly, DraftedWord, Piece
from simulwait.pretrained.engine import Continuation, Request
from simulwait.pretrained.source import EncodedSource
from simulwait.pretrained.terms import TermForcer
from simulwait.pretrained.words import TARGET_END, Unit
from simulwait.text.marks import STOPS, has_stop

_SURE_END = math.log(0.97)
# The least length of a translation, as a share of the usual one.
_LEAST_WITH_STOP, _LEAST_WITHOUT_STOP, _LEAST_HEADLINE = 0.65, 1.4, 0.9


def _is_wait(target: Assembly, end: Piece, length_ratio: float) -> bool:
    """Whether a tuned model's ``</s>`` means waiting and not the end.

    The model still says ``</s>`` where it doubts, even after the source has ended. So an end that
    it is not sure of counts only if the translation is long enough.
    """
    source, last = target.source, target.open_text()
    if not source.has_ended or end.log_prob > _SURE_END:
        return False
    if has_stop(target.text() + last):
        share = _LEAST_WITH_STOP
    else:
        share = _LEAST_WITHOUT_STOP if has_stop(source.glossed.text) else _LEAST_HEADLINE
    return len(target.units()) + bool(last) < share * length_ratio * len(source.words)


class DraftBuilder:
    """Builds the draft of one prefix.

    Give it the continuation of each ``request``, until it ``is_done``. ``ratio`` is the usual
    number of target units for a source word. It is 0 unless the model has learned to wait.
    """

    def __init__(self, source: EncodedSource, prefix: Prefix, whole: bool, ratio: float) -> None:
        self._source, self._pieces, self._ratio = source, source.format.pieces, ratio
        self._target = Assembly(source, prefix.target)
        self._terms = TermForcer(self._target)
        self.needs_details = not source.has_ended or source.format.attends or bool(ratio)
        self.hesitates = False  # Whether the model's last end was taken for a wait.
        self._whole = whole or source.has_ended or bool(source.glossed.terms)
        self._guess = [piece for unit in prefix.cache or () for piece in unit.pieces]
        self._limit = source.limit
        self._closed = not source.glossed.text  # Whether the model has come to its end.
        self.is_done = self._closed or self._is_full()

    def _is_full(self) -> bool:
        return len(self._target.piece_numbers()) >= self._limit

    @property
    def request(self) -> Request:
        source, target = self._source, self._target.piece_numbers()
        request = Request(
            source.pieces, target, self._limit - len(target), text=source.glossed.text
        )
        if self.hesitates:
            return request._replace(steps=1, goes_on=True)
        if not (self._target.drafted or self._target.open):
            request = request._replace(guess=self._guess)
        enough = self._pieces.begins_word if self._target.is_spaced else bool
        return request if self._whole else request._replace(enough=enough, goes_on=source.may_wait)

    def would_join(self, piece: int) -> bool:
        """Whether the piece would lengthen a committed word. A mark may stand alone."""
        target = self._target
        is_first = target.committed and not (target.open or target.drafted)
        return bool(target.is_spaced and is_first and self._pieces.lengthens(piece))

    def add(self, continuation: Continuation) -> None:
        target, pieces, self.hesitates = self._target, continuation.pieces, False
        log_probs = continuation.log_probs or [0.0] * len(pieces)
        waits = continuation.end_odds or [NO_WAIT] * len(pieces)
        for piece in map(Piece, pieces, log_probs, self._by_word(continuation), waits):
            if piece.number in self._pieces.ends:
                self.hesitates = _is_wait(target, piece, self._ratio)
                self._closed = not self.hesitates
                break
            target.add(piece)
        is_over = self._closed or self._is_full()
        if self._closed:
            self._drop_guessed_stop()
        if self._closed or (is_over and self._source.has_ended):
            target.end_word()
        # One word is enough once another has begun, because a draft's last word is not committed.
        self.is_done = is_over or (not self._whole and len(target.drafted) > (not target.is_spaced))
        if is_over and (term := self._terms.replace_one()):
            self._limit = min(self._limit + len(term.target), self._source.format.longest_target)
            self._closed, self.is_done = False, self._is_full()

    def _by_word(self, continuation: Continuation) -> ndarray | list[ndarray]:
        """[pieces, source words]. Attention to the prompt and to special tokens is left out."""
        if continuation.attention is None or not self.needs_details:
            return [self._target.no_attention()] * len(continuation.pieces)
        return continuation.attention.numpy() @ self._source.owners

    def _drop_guessed_stop(self) -> None:
        """The model closes any prefix as if it were a sentence."""
        last = self._target.open
        is_guess = not self._source.has_ended and self._source.words[-1][-1] not in STOPS
        if is_guess and len(last) > 1 and self._pieces.spell([last[-1].number]) in STOPS:
            last.pop()

    def draft(self) -> Draft:
        target = self._target
        if self._source.has_ended:
            if not target.units():  # No sentence has an empty translation.
                return Draft((Unit(f"{self._source.glossed.text} "), TARGET_END))
            self._terms.insert_missing()
        has_end = self._closed or not target.drafted
        end = [DraftedWord(TARGET_END, 0.0, target.no_attention())] * has_end
        units, log_probs, attention, waits, _ = zip(*target.drafted, *end, strict=True)
        # The model takes a prefix for a whole sentence, so its last word is a guess as its end is.
        return Draft(units, log_probs, attention, waits, closing=2 * has_end)
