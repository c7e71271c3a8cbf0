"""Parakeet's tokens, and how welcome each is in a language.

Parakeet cannot be told the language. Where it doubts, it drifts into English or another script.
"""

import math

import numpy
import regex
import wordfreq
from numpy import ndarray
from tokenizers import Tokenizer

from simulwait.core.errors import InputError
from simulwait.text import languages

# The languages of parakeet-tdt-0.6b-v3. Its files do not list them.
_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
_BANNED = -1e4
_BONUS = 0.0  # for any token; without it, words are left out
_DIGIT_BONUS = 0.0  # Parakeet would spell out a number whose end it has not heard yet.
_COMMON_WORDS = 10_000  # from which the frequencies of the tokens are estimated
_RARE = 1e-5  # a frequency that is added to each token's
_TOLERATED = math.log(10)  # A token is penalised if it is more common in English by more than this.
_W = 2.0


class Vocabulary:
    """The tokens of a Parakeet, of which the last may be the blank."""

    def __init__(self, tokenizer: Tokenizer, size: int, blank: int) -> None:
        self._tokenizer, self._blank = tokenizer, blank
        pieces = map(tokenizer.id_to_token, range(size))
        self.pieces = [(piece or "<>").replace("▁", " ") for piece in pieces]

    def tokens(self, text: str) -> list[int]:
        """The tokens of a text that begins a word."""
        return self._tokenizer.encode(text.strip(), add_special_tokens=False).ids

    def scores(self, tag: str) -> ndarray:
        """What the search adds to each token's log-probability. Special tokens are banned, and so
        are the letters of other scripts. Latin ones are always allowed, for names."""
        if (language := languages.named(tag)) not in map(languages.parse, _LANGUAGES.split()):
            raise InputError(f"Parakeet does not recognise {language.name}; leave out --asr")
        foreign = regex.compile(rf"^<.*>$|[^\P{{L}}\p{{Latn}}\p{{{language.script}}}]")
        scores = numpy.full(len(self.pieces), _BONUS, numpy.float32)
        scores[[piece.isdigit() for piece in self.pieces]] += _DIGIT_BONUS
        if language.code != "en" and language.code in wordfreq.available_languages("small"):
            ratios = numpy.log(self._frequencies("en") / self._frequencies(language.code))
            ratios *= [piece.strip().isalpha() for piece in self.pieces]
            scores -= _W * numpy.maximum(0, ratios - _TOLERATED)
        scores[[bool(foreign.search(piece)) for piece in self.pieces]] = _BANNED
        scores[self._blank] = 0
        return scores

    def _frequencies(self, code: str) -> ndarray:
        """How often each token occurs in a word of the language, with a capital or without."""
        counts, shares = numpy.full(len(self.pieces), _RARE), wordfreq.get_frequency_dict(code, "small")
        for word in wordfreq.top_n_list(code, _COMMON_WORDS, "small"):
            counts[self.tokens(word) + self.tokens(word.capitalize())] += shares[word]
        return counts
