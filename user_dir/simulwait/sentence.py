"""A sentence in words, around its read/write path in pieces."""

from simulwait.card import Card
from simulwait.data import text
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.spelling import Speller
from simulwait.decoding.stream import PieceStream
from simulwait.decoding.trace import Trace
from simulwait.errors import InputError
from simulwait.symbols import EOS


class LiveSentence:
    """After ``hear`` or ``end``, advance ``pieces`` while it is busy; then ``take`` the answer."""

    def __init__(self, card: Card, pieces: PieceStream, unit: str) -> None:
        self.pieces, self._card, self._unit = pieces, card, unit
        self._speller = Speller(card.target, unit)
        self._words: list[str] = []
        self._written: list[str] = []
        self._taken = 0  # tokens of the path

    def hear(self, word: str) -> None:
        words = text.words(word)
        text.check_source(words, already=len(self._words))
        self._feed(self._card.source.encode(" ".join(words)))
        self._words += words

    def end(self) -> None:
        self._feed([EOS])

    def _feed(self, tokens: list[int]) -> None:
        if self.pieces.ended:
            raise InputError("this stream is finished; begin another for the next sentence")
        self.pieces.unread += tokens

    def take(self) -> list[str]:
        """The units that have become complete."""
        path = self.pieces.path
        new = [unit for token in path.tokens[self._taken :] for unit in self._speller.add(token)]
        new += self._speller.flush() if path.finished else []
        self._taken = len(path.tokens)
        self._written += new
        return new

    @property
    def text(self) -> str:
        if self._unit == "word":
            return " ".join(self._written)
        target = self._card.target
        return target.text([target.symbols[token] for token in self.pieces.path.tokens])

    @property
    def trace(self) -> Trace:
        return trace_of(self._card, self._unit, self._words, self.pieces.path)


def trace_of(card: Card, unit: str, words: list[str], path: ReadWritePath) -> Trace:
    cut = [card.source.pieces(word) for word in words]
    word_of_piece = [number for number, pieces in enumerate(cut, 1) for _ in pieces]
    piece_delays = [min(visible, len(word_of_piece)) for visible in path.visible]
    speller, delays = Speller(card.target, unit), []
    for token, delay in zip(path.tokens, piece_delays, strict=True):
        delays += [word_of_piece[delay - 1]] * len(speller.add(token))
    delays += [len(words)] * len(speller.flush())
    pieces = [card.target.symbols[token] for token in path.tokens]
    return Trace(
        source=" ".join(words),
        text=card.target.text(pieces),
        target_unit=unit,
        delays=delays,
        source_pieces=[piece for word in cut for piece in word],
        pieces=pieces,
        piece_delays=piece_delays,
        waits=path.waits,
        repeats=path.repeats,
    )
