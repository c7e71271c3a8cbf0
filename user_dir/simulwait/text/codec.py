"""One sentence between its text and the tokens of a pair of our vocabularies."""

import re
from copy import copy

from simulwait.core.errors import InputError
from simulwait.core.words import UNSPACED
from simulwait.text.numbers import RULE, NumberKeeper
from simulwait.text.symbols import UNK
from simulwait.text.vocabulary import Vocabulary

_APOSTROPHE = re.compile(r"(?<=\w)[´`ʼ′‘’＇](?=\w)")


class SubwordCodec:
    """A source without spaces arrives by characters. A piece of it is given out once no later
    character could change it, so the pieces are those that training saw."""

    def __init__(self, source: Vocabulary, target: Vocabulary) -> None:
        self._source, self._target = source, target
        self._numbers = NumberKeeper() if RULE in source.rules else None
        self._run, self._given = "", 0  # text without a space, and its pieces that are out
        self._positions = 0
        self._is_cut = False  # whether the user has cut the sentence into pieces

    def can_read(self, word: str) -> bool:
        if not self._source.can_cut(word):  # ``encode`` says why.
            return any(map(str.isalnum, word))
        known = (piece for piece, token in self._source.encoded(word) if token != UNK)
        return any(character.isalnum() for piece in known for character in piece)

    def encode(self, word: str) -> list[tuple[str, int]]:
        source = self._source
        if not (word.isascii() and word.isalnum()):
            word = _APOSTROPHE.sub(lambda found: found[0] if source.knows(found[0]) else "'", word)
        self._is_cut = self._is_cut or source.is_cut(word)
        if not (self._is_cut or source.can_cut(word)):
            raise InputError(
                f"the model reads pieces of words, and has no rules to cut {word!r} into them; "
                "give its codes, or its SentencePiece model, as --bpe-codes"
            )
        if source.is_unspaced:
            return self._counted(self._extend_run(word))
        if self._numbers:
            word = self._numbers.stand_in(word, self._positions)
        return self._counted(source.encoded(word))

    def _counted(self, pieces: list[tuple[str, int]]) -> list[tuple[str, int]]:
        self._positions += len(pieces)
        return pieces

    def _extend_run(self, word: str) -> list[tuple[str, int]]:
        attached = UNSPACED.match(word) or UNSPACED.match(self._run[-1:])
        earlier = [] if attached else self._end_run()
        self._run += word
        start, self._given = self._given, max(self._given, self._source.settled(self._run))
        return earlier + self._source.encoded(self._run)[start : self._given]

    def _end_run(self) -> list[tuple[str, int]]:
        rest = self._source.encoded(self._run)[self._given :] if self._run else []
        self._run, self._given = "", 0
        return rest

    def end_source(self, positions: int | None = None) -> list[tuple[str, int]]:
        rest = self._end_run()
        if positions is None:
            return rest
        if self._numbers:
            self._numbers.forget(positions)
        return []

    def decode(self, token: int, read: int) -> str:
        text = self._target.spelled[token]
        return self._numbers.restore(text, read) if self._numbers else text

    def end_target(self) -> str:
        return self._numbers.rest() if self._numbers else ""

    def copy(self) -> "SubwordCodec":
        twin = copy(self)
        twin._numbers = self._numbers and self._numbers.copy()
        return twin
