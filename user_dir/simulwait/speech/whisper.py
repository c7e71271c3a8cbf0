"""Whisper, by faster-whisper: the words that follow those already known in a sound."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import ctranslate2
import numpy
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.core.words import UNSPACED
from simulwait.models.pretrained import languages
from simulwait.speech import RATE

_WINDOW = 30  # seconds, to which Whisper's sound is padded in training
_SHORTEST_WINDOW, _PADDING = 6, 2  # seconds, on a CPU
_SILENCE_STRIDE = 4
_FRAMES = 100  # of features, a second
_BEAM = 4  # a greedy search spells a rare word as several common ones
_POSITIONS = 448  # of the decoder
_OWN_CODES = {"jv": "jw", "fil": "tl"}
# The most tokens in a second of speech. Whisper spells other scripts in single bytes.
_TOKEN_RATES = {"Latn": 10} | dict.fromkeys(("Cyrl", "Hans", "Hant", "Jpan", "Hang"), 15)
_BYTE_RATE = 40
# Whisper drifts between the two Chinese scripts, so it gets an example and a ban on the other.
_EXAMPLES = {"Hans": "以下是简体中文的句子。", "Hant": "以下是繁體中文的句子。"}
_CHARSETS = {"Hans": ("gb2312", "big5"), "Hant": ("big5", "gb2312")}  # its own, and the other
_HAN = re.compile("[\u4e00-\u9fff]")
_DOTS = re.compile(r"\.{2,}|…+|\ufffd")


class TimedWord(NamedTuple):
    text: str  # with any space before it
    tokens: list[int]
    start: float  # seconds into the sound
    end: float
    probability: float  # of its least probable token
    agreements: int = 0  # the recognitions in a row that had it before this one


def is_continuation(text: str) -> bool:
    """Whether the text is a mark or a word part, which belongs to the word before it."""
    return not text[:1].isspace() and not (UNSPACED.match(text) and text[0].isalnum())


def _encode(model: WhisperModel, sound: ndarray, seconds: int = _WINDOW) -> ctranslate2.StorageView:
    padded = numpy.pad(sound, (0, seconds * RATE - len(sound)))
    return model.encode(model.feature_extractor(padded, padding=0))


def likeliest_language(model: WhisperModel, sound: ndarray) -> tuple[str, float]:
    """The most probable language of the last 30 s of speech, and its probability."""
    if not model.model.is_multilingual:
        return "en", 1.0
    encoded = _encode(model, sound[-_WINDOW * RATE :])
    token, probability = model.model.detect_language(encoded)[0][0]
    codes = {own: code for code, own in _OWN_CODES.items()}
    return codes.get(token[2:-2], token[2:-2]), probability


class Whisper:
    """A model and a language. It keeps nothing between calls, so recognisers can share it."""

    def __init__(self, model: WhisperModel, language: str) -> None:
        self._model, named = model, languages.named(language)
        code, is_multilingual = _OWN_CODES.get(named.code, named.code), model.model.is_multilingual
        token = model.hf_tokenizer.token_to_id(f"<|{code}|>")
        if code not in model.supported_languages or (is_multilingual and token is None):
            hint = "; openai/whisper-large-v3-turbo does" if code == "yue" else ""
            raise InputError(f"this Whisper does not recognise {named.name}{hint}")
        self._tokenizer = Tokenizer(model.hf_tokenizer, is_multilingual, "transcribe", code)
        self._suppressed = [-1, *get_suppressed_tokens(self._tokenizer, [-1])]  # -1: its own list
        if named.script in _CHARSETS:
            self._suppressed += self._tokens_of_other_script(*_CHARSETS[named.script])
        self._token_rate = _TOKEN_RATES.get(named.script, _BYTE_RATE)
        # The seconds of sound in one call, whose tokens must fit into the decoder's positions.
        self.longest = 28.0 if self._token_rate < _BYTE_RATE else 10.0
        self.example = self.tokens(_EXAMPLES.get(named.script, ""))

    def _tokens_of_other_script(self, own: str, other: str) -> list[int]:
        texts = self._model.hf_tokenizer.decode_batch([[n] for n in range(self._tokenizer.eot)])
        return [
            token
            for token, text in enumerate(texts)
            if any(
                c.encode(other, "ignore") and not c.encode(own, "ignore")
                for c in _HAN.findall(text)
            )
        ]

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text)

    @cached_property
    def _silence(self) -> ndarray:
        return numpy.array(_encode(self._model, numpy.zeros(0, numpy.float32)))

    def _encoded(self, sound: ndarray, is_quick: bool) -> ctranslate2.StorageView:
        """The encoder's time grows with its window, so on a CPU a quick one is short. Whisper then
        tends to loop, because it misses the silence up to 30 s. So it is given some states of an
        empty window for that part."""
        seconds = max(_SHORTEST_WINDOW, len(sound) // RATE + 1 + _PADDING)
        if not is_quick or self._model.model.device != "cpu" or seconds >= _WINDOW:
            return _encode(self._model, sound)
        states = numpy.array(_encode(self._model, sound, seconds))
        rest = self._silence[:, states.shape[1] :: _SILENCE_STRIDE]
        return ctranslate2.StorageView.from_array(numpy.concatenate([states, rest], axis=1))

    def transcribe(
        self, sound: ndarray, prompt: Sequence[int], known: Sequence[TimedWord], is_quick: bool
    ) -> list[TimedWord]:
        """The sound begins with the ``known`` words, and ``prompt`` stands for what came before it.
        Returns the other words."""
        tokenizer, network = self._tokenizer, self._model.model
        encoded, forced = self._encoded(sound, is_quick), all_tokens(known)
        start = [tokenizer.sot_prev, *prompt] if prompt else []
        start += [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        seconds = max(0.0, len(sound) / RATE - (known[-1].end if known else 0))
        steps = min(len(forced) + 6 + int(self._token_rate * seconds), _POSITIONS - len(start) - 1)
        (result,) = network.generate(
            encoded,
            [[*start, *forced]],
            beam_size=_BEAM,
            max_length=steps + max(steps, len(start)),  # CTranslate2 takes at most half as steps
            suppress_blank=False,
            suppress_tokens=self._suppressed,
        )
        new = [n for n in result.sequences_ids[0][len(forced) : steps] if n < tokenizer.eot]
        if not new:
            return []
        frames = max(2, len(sound) * _FRAMES // RATE)
        (found,) = network.align(encoded, tokenizer.sot_sequence, [[*forced, *new]], frames)
        places, times = numpy.array(found.alignments).T
        starts = (times[numpy.diff(places, prepend=-1) > 0] * 2 / _FRAMES).tolist()
        probabilities = found.text_token_probs[len(forced) :]
        return self._words(new, starts[len(forced) :], probabilities)

    def _words(
        self, new: list[int], starts: list[float], probabilities: list[float]
    ) -> list[TimedWord]:
        words: list[TimedWord] = []
        done = 0
        for text, tokens in zip(*self._tokenizer.split_tokens_on_unicode(new), strict=True):
            first, done = done, done + len(tokens)
            word = TimedWord(
                text, tokens, starts[first], starts[done], min(probabilities[first:done])
            )
            if words and is_continuation(text):
                last = words.pop()
                if not any(map(str.isalnum, text)):  # a mark takes no time, and is often doubted
                    word = word._replace(end=last.end, probability=1.0)
                least = min(last.probability, word.probability)
                word = TimedWord(
                    last.text + text, last.tokens + tokens, last.start, word.end, least
                )
            words.append(word)
        return [word for word in map(self._without_dots, words) if word.text.strip()]

    def _without_dots(self, word: TimedWord) -> TimedWord:
        """Whisper writes dots where its sound is cut. If they were forced, it would write more."""
        text = _DOTS.sub("", re.sub(r"(?<![\s.…])(\.{2,}|…+)(?=\w)", " ", word.text))
        return word if text == word.text else word._replace(text=text, tokens=self.tokens(text))


def all_tokens(words: Sequence[TimedWord]) -> list[int]:
    return [token for word in words for token in word.tokens]
