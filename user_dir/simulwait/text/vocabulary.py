"""One language's side of a model: words to ids, and ids back to text."""

import base64
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import sentencepiece

from simulwait.core.words import UNSPACED
from simulwait.text.bpe_codes import CONTINUES, Codes, is_codes
from simulwait.text.normalisation import normalise
from simulwait.text.symbols import CONTROL_TOKENS, UNK

SPACE = "▁"  # SentencePiece's mark for a word boundary
_LONGEST_PIECE = 16  # SentencePiece's default


class Vocabulary:
    """A fairseq dictionary's symbols, with the ``subwords`` that cut words into them: a
    SentencePiece model, or BPE codes.

    Without subwords the text counts as already tokenised: each word is one symbol.
    ``rules`` name the normalisations that a word goes through first.
    """

    def __init__(
        self,
        symbols: Sequence[str],
        subwords: bytes | None = None,
        rules: Sequence[str] = (),
        unspaced: bool | None = None,
    ) -> None:
        self.symbols, self.subwords, self.rules = list(symbols), subwords, list(rules)
        self._unspaced = unspaced
        # Control tokens are left out, so text that looks like one never becomes one.
        self._ids = {symbol: i for i, symbol in enumerate(symbols) if i >= CONTROL_TOKENS}
        self._model = self._codes = None
        if subwords and not is_codes(subwords):
            self._model = sentencepiece.SentencePieceProcessor(model_proto=subwords)
        elif subwords or any(symbol.endswith(CONTINUES) for symbol in self._ids):
            self._codes = Codes(subwords)
        self._marks_spaces = not self._codes and any(SPACE in symbol for symbol in self._ids)
        self.pieces = lru_cache(maxsize=50_000)(self._pieces)
        self.encoded = lru_cache(maxsize=50_000)(self._encoded)

    def __len__(self) -> int:
        return len(self.symbols)

    def _pieces(self, word: str) -> tuple[str, ...]:
        """At least one, even for a word that normalisation removes."""
        tokens = normalise(word, self.rules)
        if self._model:
            tokens = self._model.encode(" ".join(tokens), out_type=str)
        elif self._codes:
            tokens = [piece for token in tokens for piece in self._codes.pieces(token)]
        return tuple(tokens or [word])

    @property
    def has_pieces(self) -> bool:
        """Whether its symbols are parts of words."""
        return bool(self._model or self._codes or self._marks_spaces)

    def is_cut(self, text: str) -> bool:
        """Whether the text has the marks of this vocabulary's pieces."""
        return (CONTINUES if self._codes else SPACE) in text

    def can_cut(self, word: str) -> bool:
        """Without its subwords, a vocabulary of pieces takes only whole symbols and cut text."""
        return bool(self.subwords) or not self.has_pieces or word in self._ids or self.is_cut(word)

    def as_input(self, pieces: Sequence[str]) -> str:
        """Words that this vocabulary cuts into these pieces again, even if it has no subwords."""
        if self._codes:
            return " ".join(pieces).replace(f"{CONTINUES} ", CONTINUES)
        return self.text(pieces) if self._model else " ".join(pieces)

    def _encoded(self, word: str) -> list[tuple[str, int]]:
        return [(piece, self._ids.get(piece, UNK)) for piece in self.pieces(word)]

    def knows(self, character: str) -> bool:
        return character in self._ids

    @cached_property
    def _unspaced_symbols(self) -> list[str]:
        return [symbol for symbol in self.symbols if UNSPACED.search(symbol)]

    @cached_property
    def is_unspaced(self) -> bool:
        """Whether the corpus is written without spaces between its words. Unless that is known,
        it shows in how seldom a piece begins a word."""
        if self._unspaced is not None or not self._model:
            return bool(self._unspaced)
        if 3 * len(self._unspaced_symbols) <= len(self):
            return False
        model = self._model
        scores = {
            model.id_to_piece(i): model.get_score(i) for i in range(CONTROL_TOKENS, len(model))
        }
        if all(score.is_integer() for score in scores.values()):  # BPE's are ranks
            commonest = [piece for piece in scores if UNSPACED.search(piece)][:20]
            return 2 * sum(SPACE in piece for piece in commonest) < len(commonest)
        return sum(math.exp(score) for piece, score in scores.items() if SPACE in piece) < 1 / 3

    @cached_property
    def is_segmented(self) -> bool:
        """Whether the corpus is in such a script, but has had spaces put between its words."""
        return 3 * len(self._unspaced_symbols) > len(self) and not self.is_unspaced

    @cached_property
    def _beginnings(self) -> set[str]:
        return {symbol[:n] for symbol in self._ids for n in range(1, len(symbol))}

    def settled(self, run: str) -> int:
        """How many pieces of ``run`` stay as they are, however it goes on without a space: those
        before a place that no piece could span."""
        pieces = self.pieces(run)
        text = "".join(pieces)
        end = len(text)
        for count in range(len(pieces), 0, -1):
            starts = range(max(0, end - _LONGEST_PIECE), end)
            spans = (text[a:b] for a in starts for b in range(end + 1, len(text) + 1))
            known = pieces[count - 1] in self._ids or count < len(pieces)  # unknowns run together
            if known and not (
                any(text[a:] in self._beginnings for a in starts)
                or any(span in self._ids for span in spans)
            ):
                return count
            end -= len(pieces[count - 1])
        return 0

    def sentence_pieces(self, sentence: str) -> list[str]:
        """Cut word by word, as a stream must, so that training sees the same pieces."""
        return [piece for word in sentence.split() for piece in self.pieces(word)]

    def ids(self, pieces: Sequence[str]) -> list[int]:
        return [self._ids.get(piece, UNK) for piece in pieces]

    def encode(self, sentence: str) -> list[int]:
        return self.ids(self.sentence_pieces(sentence))

    def spell(self, piece: str) -> str:
        """The text that a piece adds, with a space at each word boundary that it marks."""
        if self._codes and piece.endswith(CONTINUES):
            return piece.removesuffix(CONTINUES)
        return piece.replace(SPACE, " ") if self._marks_spaces else piece + " "

    @cached_property
    def spelled(self) -> list[str]:
        return list(map(self.spell, self.symbols))

    def text(self, pieces: Sequence[str]) -> str:
        return " ".join("".join(map(self.spell, pieces)).split())

    def to_json(self) -> dict[str, Any]:
        subwords = self.subwords and base64.b64encode(self.subwords).decode()
        return {"symbols": self.symbols, "subwords": subwords, "unspaced": self._unspaced}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Vocabulary":
        subwords = stored["subwords"] and base64.b64decode(stored["subwords"])
        return cls(stored["symbols"], subwords, unspaced=stored.get("unspaced"))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vocabulary, (self.symbols, self.subwords, self.rules, self._unspaced)
