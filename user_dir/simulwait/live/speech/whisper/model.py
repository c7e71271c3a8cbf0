"""Whisper: the words that follow those already known in a sound."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.live.speech import RATE
from simulwait.live.speech.transcriber import TimedWord, all_tokens, end_of, whole_words
from simulwait.live.speech.whisper.engines.engine import (
    STATE_RATE,
    STATES,
    DecoderRequest,
    WhisperEngine,
)
from simulwait.text import languages

_STATE = RATE // STATE_RATE  # samples
# When a sound grows, so many seconds before the new part and of the silence after it are encoded.
_BEFORE, _AFTER = 3.0, 1.0
_POSITIONS = 448  # of the decoder
_OWN_CODES = {"jv": "jw", "fil": "tl"}
# The most tokens in a second of speech. Whisper spells other scripts in single bytes.
_TOKEN_RATES = {"Latn": 10} | dict.fromkeys(("Cyrl", "Hans", "Hant", "Jpan", "Hang"), 15)
_BYTE_RATE = 40
# Whisper drifts between the two Chinese scripts, so it gets an example and a ban on the other.
EXAMPLES = {"Hans": "以下是简体中文的句子。", "Hant": "以下是繁體中文的句子。"}
_CHARSETS = {"Hans": ("gb2312", "big5"), "Hant": ("big5", "gb2312")}  # its own, and the other
_HAN = re.compile("[\u4e00-\u9fff]")
_DOTS = re.compile(r"\.{2,}|…+|\ufffd")


class WhisperModel:
    """A loaded Whisper. It keeps nothing between calls, so recognisers can share it."""

    def __init__(
        self, engine: WhisperEngine, tokenizer: tokenizers.Tokenizer, suppressed: Sequence[int]
    ) -> None:
        self.engine, self.tokenizer, self.suppressed = engine, tokenizer, suppressed
        self._extractor = FeatureExtractor(engine.mels)

    def encode(self, sound: ndarray, heard: int = 0, earlier: Any = None) -> Any:
        """``earlier`` is the result for the first ``heard`` samples."""
        features = self._extractor(numpy.pad(sound, (0, STATES * _STATE - len(sound))), padding=0)
        first = max(0, round(heard / _STATE - _BEFORE * STATE_RATE))
        last = min(STATES, round(len(sound) / _STATE + _AFTER * STATE_RATE))
        return self.engine.encode(features, range(first, last), earlier)

    def likeliest_language(self, sound: ndarray) -> tuple[str, float]:
        """The most probable language of the last 30 s of speech, and its probability."""
        if not self.engine.is_multilingual:
            return "en", 1.0
        around = "<|startoftranscript|><|translate|>"  # the languages' tokens lie between these
        start, end = self.tokenizer.encode(around, add_special_tokens=False).ids
        names = [str(self.tokenizer.id_to_token(token)) for token in range(start + 1, end)]
        probabilities = self.engine.languages(self.encode(sound[-STATES * _STATE :]), start, names)
        code = names[numpy.argmax(probabilities)].strip("<|>")
        return {whispers: usual for usual, whispers in _OWN_CODES.items()}.get(code, code), max(
            probabilities
        )


class Whisper:
    """A model and a language, for one recogniser. It keeps the encoding of the last window."""

    def __init__(self, model: WhisperModel, language: str) -> None:
        self._model, named = model, languages.named(language)
        code, is_multilingual = _OWN_CODES.get(named.code, named.code), model.engine.is_multilingual
        if not (model.tokenizer.token_to_id(f"<|{code}|>") if is_multilingual else code == "en"):
            hint = "; openai/whisper-large-v3-turbo does" if code == "yue" else ""
            raise InputError(f"this Whisper does not recognise {named.name}{hint}")
        self._tokenizer = Tokenizer(model.tokenizer, is_multilingual, "transcribe", code)
        self._suppressed = [*model.suppressed, *get_suppressed_tokens(self._tokenizer, [-1])]
        if named.script in _CHARSETS:
            self._suppressed += self._tokens_of_other_script(*_CHARSETS[named.script])
        self._token_rate = _TOKEN_RATES.get(named.script, _BYTE_RATE)
        # The seconds of sound in one call, whose tokens must fit into the decoder's positions.
        self.longest = 28.0 if self._token_rate < _BYTE_RATE else 10.0
        self.example = self.tokens(EXAMPLES.get(named.script, ""))
        self._window, self._encoded = numpy.zeros(0, numpy.float32), None

    def _tokens_of_other_script(self, charset: str, other: str) -> list[int]:
        texts = self._model.tokenizer.decode_batch([[n] for n in range(self._tokenizer.eot)])
        return [
            token
            for token, text in enumerate(texts)
            if any(
                c.encode(other, "ignore") and not c.encode(charset, "ignore")
                for c in _HAN.findall(text)
            )
        ]

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text)

    @cached_property
    def stock_phrase(self) -> list[TimedWord]:
        """What it writes for silence, such as "you" or a line of film credits."""
        return self.transcribe(numpy.zeros(RATE, numpy.float32), self.example, [], is_window=False)

    def _encode_window(self, sound: ndarray) -> Any:
        heard = len(self._window)
        has_grown = heard and numpy.array_equal(sound[:heard], self._window)
        earlier, self._encoded = (heard, self._encoded) if has_grown else (), None
        self._window, self._encoded = sound, self._model.encode(sound, *earlier)
        return self._encoded

    def transcribe(
        self,
        sound: ndarray,
        prompt: Sequence[int],
        known: Sequence[TimedWord],
        spoken: float = 0,
        is_window: bool = True,
    ) -> list[TimedWord]:
        """The sound begins with the ``known`` words, and surely has speech until the second
        ``spoken``. Returns the other words. A window may come again, with more sound after it."""
        tokenizer, forced = self._tokenizer, all_tokens(known)
        encoded = self._encode_window(sound) if is_window else self._model.encode(sound)
        prompt = [tokenizer.sot_prev, *prompt] if prompt else []
        start = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        seconds = max(0.0, len(sound) / RATE - end_of(known))
        room = _POSITIONS - len(prompt) - len(start) - len(forced) - 1
        most, states = min(6 + int(self._token_rate * seconds), room), max(1, len(sound) // _STATE)
        request = DecoderRequest(
            prompt,
            start,
            forced,
            most,
            self._suppressed,
            tokenizer.eot,
            states,
            min(states, round(spoken * STATE_RATE)),
        )
        new, probabilities, starts = self._model.engine.decode(encoded, request)
        return self._words(new, [state / STATE_RATE for state in starts], probabilities)

    def _words(
        self, new: list[int], starts: list[float], probabilities: list[float]
    ) -> list[TimedWord]:
        parts, done = [], 0
        for text, tokens in zip(*self._tokenizer.split_tokens_on_unicode(new), strict=True):
            first, done = done, done + len(tokens)
            least = min(probabilities[first:done])
            parts.append(TimedWord(text, tokens, starts[first], starts[done], least))
        return [word for word in map(self._without_dots, whole_words(parts)) if word.text.strip()]

    def _without_dots(self, word: TimedWord) -> TimedWord:
        """Whisper writes dots where its sound is cut. If they were forced, it would write more."""
        text = _DOTS.sub("", re.sub(r"(?<![\s.…])(\.{2,}|…+)(?=\w)", " ", word.text))
        return word if text == word.text else word._replace(text=text, tokens=self.tokens(text))
