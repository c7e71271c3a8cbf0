"""A second recogniser, to show that one file is enough. It hears each utterance once it ends."""

import numpy
import torch
from transformers import AutoModelForCTC, AutoProcessor

from simulwait.core.words import Word
from simulwait.live.speech import RATE
from simulwait.live.speech.voice import VoiceDetector

_NAME = "facebook/wav2vec2-base-960h"


class Wav2Vec2:
    tentative = ""

    def __init__(self):
        self._processor = AutoProcessor.from_pretrained(_NAME)
        self._model = AutoModelForCTC.from_pretrained(_NAME, use_safetensors=True)
        self._detector, self._frames, self._start = VoiceDetector(), [], 0.0

    @property
    def is_speaking(self):
        return bool(self._frames)

    def add_terms(self, terms):
        """A greedy CTC search has no use for them."""

    def push(self, samples):
        self._frames += self._detector.push(samples)
        return [] if self._detector.is_speaking else self.flush()

    def flush(self):
        if not self._frames:
            return []
        sound, start = numpy.concatenate(self._frames), self._start
        self._frames, self._start = [], start + len(sound) / RATE
        with torch.inference_mode():
            inputs = self._processor(sound, sampling_rate=RATE, return_tensors="pt")
            best = self._model(**inputs).logits[0].argmax(dim=1)
        step, words = self._model.config.inputs_to_logits_ratio / RATE, []
        for found in self._processor.decode(best, output_word_offsets=True).word_offsets:
            span = (start + step * found[side] for side in ("start_offset", "end_offset"))
            words.append(Word(found["word"].lower(), *self._detector.place(*span)))
        self._detector.forget(self._start)
        return words
