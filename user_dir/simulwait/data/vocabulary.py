"""One language's side of a model: words to ids, and ids back to text."""

import base64
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sentencepiece

from simulwait.data.normalisation import normalise
from simulwait.symbols import CONTROL_TOKENS, UNK

SPACE = "▁"  # SentencePiece's mark for a word boundary


class Vocabulary:
    """A fairseq dictionary's symbols, with the SentencePiece model that cuts words into them.

    Without such a model the text counts as already tokenised: each word is one symbol.
    ``rules`` name the normalisations that a word goes through first.
    """

    def __init__(
        self, symbols: Sequence[str], subwords: bytes | None = None, rules: Sequence[str] = ()
    ) -> None:
        self.symbols, self.subwords, self.rules = list(symbols), subwords, list(rules)
        # Control tokens are left out, so text that looks like one never becomes one.
        self._ids = {symbol: i for i, symbol in enumerate(symbols) if i >= CONTROL_TOKENS}
        self._model = subwords and sentencepiece.SentencePieceProcessor(model_proto=subwords)
        self.pieces = lru_cache(maxsize=50_000)(self._pieces)

    def __len__(self) -> int:
        return len(self.symbols)

    def _pieces(self, word: str) -> tuple[str, ...]:
        """At least one, even for a word that normalisation removes."""
        tokens = normalise(word, self.rules)
        pieces = self._model.encode(" ".join(tokens), out_type=str) if self._model else tokens
        return tuple(pieces or [word])

    def sentence_pieces(self, sentence: str) -> list[str]:
        """Cut word by word, as a stream must, so that training sees the same pieces."""
        return [piece for word in sentence.split() for piece in self.pieces(word)]

    def ids(self, pieces: Sequence[str]) -> list[int]:
        return [self._ids.get(piece, UNK) for piece in pieces]

    def encode(self, sentence: str) -> list[int]:
        return self.ids(self.sentence_pieces(sentence))

    def spell(self, piece: str) -> str:
        """The text that a piece adds, with a space at each word boundary that it marks."""
        return piece.replace(SPACE, " ") if self._model else piece + " "

    def text(self, pieces: Sequence[str]) -> str:
        return " ".join("".join(map(self.spell, pieces)).split())

    def to_json(self) -> dict[str, Any]:
        subwords = self.subwords and base64.b64encode(self.subwords).decode()
        return {"symbols": self.symbols, "subwords": subwords}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Vocabulary":
        return cls(stored["symbols"], stored["subwords"] and base64.b64decode(stored["subwords"]))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vocabulary, (self.symbols, self.subwords, self.rules)
