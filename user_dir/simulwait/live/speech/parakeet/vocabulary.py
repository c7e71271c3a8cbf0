"""Parakeet's tokens, and how welcome each is in a language.

Parakeet cannot be told the language. Where it doubts, it drifts into English or another script.
"""

from functools import cache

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
_DIGIT_BONUS = 3.0  # Parakeet tends to spell out a number whose end it has not heard yet.
_COMMON_WORDS = 10_000  # from which the frequencies of the tokens are estimated
_RARE = 1e-5  # a frequency that is added to each token's
# A token that is over ten times as common in English is penalised, by twice the log of the excess.
_TOLERATED, _PENALTY = 10, 2.0


class Vocabulary:
    """The tokens of a Parakeet. ``pieces`` has the text of each."""

    def __init__(self, tokenizer: Tokenizer, size: int, blank: int) -> None:
        self._tokenizer, self._blank = tokenizer, blank
        pieces = map(tokenizer.id_to_token, range(size))
        self.pieces = [(piece or "<>").replace("▁", " ") for piece in pieces]
        self.scores = cache(self._scores)

    def tokens(self, text: str) -> list[int]:
        """The tokens of a text that begins a word."""
        return self._tokenizer.encode(text.strip(), add_special_tokens=False).ids

    def _scores(self, tag: str) -> ndarray:
        """What the search adds to each token's log-probability. Special tokens are banned, as are
        the dots for a sound that breaks off, and other scripts. Latin is allowed, for names."""
        if (language := languages.named(tag)) not in map(languages.parse, _LANGUAGES.split()):
            raise InputError(f"Parakeet does not recognise {language.name}; leave out --asr")
        foreign = regex.compile(rf"^<.*>$|\.\.|…|[^\P{{L}}\p{{Latn}}\p{{{language.script}}}]")
        scores = _DIGIT_BONUS * numpy.array([piece.isdigit() for piece in self.pieces], "f")
        if language.code != "en" and language.code in wordfreq.available_languages("small"):
            excess = self._frequencies("en") / self._frequencies(language.code) / _TOLERATED
            is_letters = [piece.strip().isalpha() for piece in self.pieces]
            scores -= _PENALTY * numpy.log(numpy.maximum(1, excess)) * is_letters
        scores[[bool(foreign.search(piece)) for piece in self.pieces]] = _BANNED
        scores[self._blank] = 0
        return scores

    def _frequencies(self, code: str) -> ndarray:
        """How often each token occurs in a word of the language, with a capital or without."""
        counts = numpy.full(len(self.pieces), _RARE)
        shares = wordfreq.get_frequency_dict(code, "small")
        for word in wordfreq.top_n_list(code, _COMMON_WORDS, "small"):
            counts[self.tokens(word) + self.tokens(word.capitalize())] += shares[word]
        return counts
