"""The tokens of a pretrained model, which are whole words, and the text around them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from simulwait.core.model import Codec
from simulwait.pretrained.glossary import Glossary
from simulwait.pretrained.pieces import Pieces


class SourceWord(NamedTuple):
    """A source token of a pretrained model."""

    text: str
    context: str = ""  # what came before the sentence
    glossary: Glossary = Glossary({})  # as it was when the sentence began


@dataclass(frozen=True)
class Unit:
    """A target word or, without spaces, the fewest pieces that make whole characters."""

    text: str  # with the spaces around it
    pieces: tuple[int, ...] = field(default=(), compare=False)


SOURCE_END, TARGET_END = SourceWord(""), Unit("")


class WordCodec(Codec):
    """The ``Codec`` of a pretrained model, in which each word is one token."""

    def __init__(self, pieces: Pieces, context: str, glossary: Callable[[], Glossary]) -> None:
        self._pieces, self._context, self._glossary = pieces, context, cache(glossary)

    def can_read(self, word: str) -> bool:
        return any(character.isalnum() and self._pieces.knows(character) for character in word)

    def encode(self, word: str) -> list[tuple[str, SourceWord]]:
        return [(word, SourceWord(word, self._context, self._glossary()))]

    def decode(self, token: Unit, read: int) -> str:
        return token.text
