"""Whisper, by faster-whisper: the words that follow those already known in a sound."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import numpy
import torch
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.core.words import UNSPACED
from simulwait.models.pretrained import languages
from simulwait.models.pretrained.conversion import converted
from simulwait.models.pretrained.hub import open_files
from simulwait.models.threads import thread_count
from simulwait.speech import RATE

_DEFAULTS = {"cpu": "openai/whisper-base", "cuda": "openai/whisper-large-v3-turbo"}
WINDOW = 30  # seconds, to which Whisper's sound is padded in training
_SHORTEST_WINDOW, _PADDING = 6, 2  # seconds, on a CPU
_FRAMES = 100  # of features, a second
_BEAM = 4  # a greedy search spells a rare word as several common ones
_OWN_CODES = {"jv": "jw", "fil": "tl"}


class Said(NamedTuple):
    text: str  # with any space before it
    tokens: list[int]
    start: float  # seconds into the sound
    end: float
    chance: float  # of its least probable token


class Whisper:
    """It keeps nothing between calls, so any number of listeners can share it."""

    def __init__(
        self,
        name: str | None,
        language: str | None,
        device: torch.device,
        threads: int | None = None,
    ) -> None:
        if device.type not in _DEFAULTS:
            raise InputError(f"speech is recognised on cpu or cuda, not on {device.type}")
        if not language:
            raise InputError("say which language is spoken, by --source-lang")
        self.name = name = name or _DEFAULTS[device.type]
        self._is_frugal = device.type == "cpu"
        self.model = _load(name, device, thread_count(threads))
        code = languages.named(language).code
        if (code := _OWN_CODES.get(code, code)) not in self.model.supported_languages:
            raise InputError(f"{name} does not recognise {languages.named(language).name}")
        multilingual = self.model.model.is_multilingual
        self._tokenizer = Tokenizer(self.model.hf_tokenizer, multilingual, "transcribe", code)
        self._suppressed = list(get_suppressed_tokens(self._tokenizer, [-1]))

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(f" {text}") if text else []

    def _encode(self, sound: ndarray) -> ctranslate2.StorageView:
        """The encoder's time grows with its window, so on a CPU that is kept short."""
        seconds = max(_SHORTEST_WINDOW, len(sound) // RATE + 1 + _PADDING)
        seconds = min(seconds, WINDOW) if self._is_frugal else WINDOW
        padded = numpy.pad(sound, (0, seconds * RATE - len(sound)))
        return self.model.encode(self.model.feature_extractor(padded, padding=0))

    def transcribe(
        self, sound: ndarray, before: Sequence[int], known: Sequence[int], most: int
    ) -> tuple[list[Said], float]:
        """``before`` was said earlier, and the sound begins with ``known``. Returns the words of at
        most so many more tokens, and the chance of no speech."""
        tokenizer, encoded = self._tokenizer, self._encode(sound)
        prompt = [tokenizer.sot_prev, *before] if before else []
        prompt += [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        steps = len(known) + most
        (result,) = self.model.model.generate(
            encoded,
            [[*prompt, *known]],
            beam_size=_BEAM,
            max_length=min(self.model.max_length, steps + max(steps, len(prompt))),
            return_no_speech_prob=True,
            suppress_blank=False,
            suppress_tokens=self._suppressed,
        )
        new = [n for n in result.sequences_ids[0][len(known) : steps] if n < tokenizer.eot]
        if not new:
            return [], result.no_speech_prob
        frames = max(2, len(sound) * _FRAMES // RATE)
        (found,) = self.model.model.align(encoded, tokenizer.sot_sequence, [[*known, *new]], frames)
        places, times = numpy.array(found.alignments).T
        starts = (times[numpy.diff(places, prepend=-1) > 0] * 2 / _FRAMES).tolist()
        words: list[Said] = []
        done = len(known)
        for text, tokens in zip(*tokenizer.split_tokens_on_unicode(new), strict=True):
            first, done = done, done + len(tokens)
            said = Said(
                text, tokens, starts[first], starts[done], min(found.text_token_probs[first:done])
            )
            if words and not (text[:1].isspace() or UNSPACED.search(text)):
                last = words.pop()
                chance = min(last.chance, said.chance)
                said = Said(last.text + text, last.tokens + tokens, last.start, said.end, chance)
            words.append(said)
        return words, result.no_speech_prob


def _load(name: str, device: torch.device, threads: int) -> WhisperModel:
    files = open_files(name)
    if files.config.model_type != "whisper":
        raise InputError(
            f"{name}: is no Whisper in transformers' format, as openai/whisper-base is"
        )
    kind = "int8" if device.type == "cpu" else "float16"
    if not (folder := converted(files, kind)):
        raise InputError(f"{name}: CTranslate2 cannot convert it")
    parts = {
        "tokenizer.json": files.tokenizer.backend_tokenizer.to_str().encode(),
        "preprocessor_config.json": json.dumps(
            {"feature_size": files.config.num_mel_bins}
        ).encode(),
        **{file.name: file.read_bytes() for file in Path(folder).iterdir()},
    }
    return WhisperModel(name, device.type, device.index or 0, kind, threads, files=parts)
