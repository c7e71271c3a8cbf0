"""Between text and a Hugging Face tokenizer's pieces."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from simulwait.core.checks import UNKNOWN

_SPACES = "▁", "Ġ", "Ċ", "\n", " "  # as SentencePiece and byte-level BPE name them


def _special(tokenizer: Any) -> set[int]:
    added = tokenizer.added_tokens_decoder.items()
    return {*tokenizer.all_special_ids, *(n for n, token in added if token.special)}


class Pieces:
    """Converts between text and a model's pieces.

    As a rule, the source and the target have the same tokenizer.
    """

    def __init__(self, source: Any, target: Any, ends: Sequence[int]) -> None:
        self._source, self._target, self.ends = source, target, frozenset(ends)
        # A byte-level tokenizer knows everything, and may give its end the name of the unknown.
        self._unknown = None if target.unk_token_id in self.ends else target.unk_token_id
        self._source_unknown = self._unknown if source is target else source.unk_token_id
        self._silent = (_special(target) | self.ends) - {self._unknown}
        self._source_special = _special(source)
        names = source.convert_ids_to_tokens(sorted(self._source_special))
        self._special = re.compile("|".join(map(re.escape, names)))
        self.of_word = lru_cache(maxsize=4096)(self._of_word)
        self.can_write = lru_cache(maxsize=None)(self._can_write)
        self.name = lru_cache(maxsize=None)(self._name)
        self.length = lru_cache(maxsize=None)(self._length)

    def as_text(self, text: str) -> str:
        """Breaks up special tokens, so that a user's ``</s>`` is not taken for the model's."""
        return self._special.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _of_word(self, word: str) -> tuple[int, ...]:
        encoded = self._source(self.as_text(word), add_special_tokens=False, verbose=False)
        return tuple(encoded["input_ids"])

    def of_target(self, text: str, is_first: bool) -> tuple[int, ...]:
        text = self.as_text(text if is_first else f" {text}")
        return tuple(self._target(text_target=text, add_special_tokens=False)["input_ids"])

    def knows(self, character: str) -> bool:
        return self._source_unknown not in self.of_word(character)

    def _can_write(self, character: str) -> bool:
        return self._unknown not in self.of_target(character, is_first=True)

    def unknown_runs(self, text: str) -> list[tuple[str, str, str]]:
        """What the model sees as one <unk> each, between the characters before and after it in its
        word. A whole word keeps its spaces."""
        with_context = []
        for word in text.split():
            runs = ["", *("".join(run) for _, run in groupby(word, self.knows)), ""]
            for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
                if not self.knows(run[0]):
                    with_context.append(
                        (before[-1:], f" {run} " if run == word else run, after[:1])
                    )
        return with_context

    def _name(self, piece: int) -> str:
        return str(self._target.convert_ids_to_tokens(piece) or "")

    def begins_word(self, piece: int) -> bool:
        return self.name(piece).startswith(_SPACES)

    def lengthens(self, piece: int) -> bool:
        """Whether it would add a letter or a digit to the word before it."""
        if piece in self.ends or self.begins_word(piece) or not self.name(piece):
            return False
        return any(map(str.isalnum, self.spell([piece])))

    @cached_property
    def word_starts(self) -> Tensor:
        """The pieces that may follow a complete word."""
        vocabulary = self._target.get_vocab().items()
        return torch.tensor(
            [*self.ends, *(n for name, n in vocabulary if name.startswith(_SPACES))]
        )

    def spell(self, pieces: Sequence[int]) -> str:
        parts = []
        spoken = (piece for piece in pieces if piece not in self._silent)
        for is_unknown, run in groupby(spoken, lambda piece: piece == self._unknown):
            known = list(run)
            if is_unknown:
                parts.append(UNKNOWN * len(known))
            else:
                text = self._target.decode(known, clean_up_tokenization_spaces=False)
                parts.append(" " * self.begins_word(known[0]) + text)
        return re.sub(r"\s+", " ", "".join(parts))

    def _length(self, piece: int) -> int:
        """The characters of text in a source piece, without spaces."""
        if piece == self._source_unknown:
            return 1
        name = str(self._source.convert_ids_to_tokens(piece) or "")
        return 0 if piece in self._source_special else len(name.lstrip("▁"))
