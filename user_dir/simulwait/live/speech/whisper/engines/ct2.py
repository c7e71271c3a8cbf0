"""Whisper in CTranslate2. It encodes all 30 s at each call, which only a GPU does quickly."""

from collections.abc import Sequence
from typing import Any

import ctranslate2
import numpy
from numpy import ndarray

from simulwait.live.speech.whisper.engines.engine import BEAM, Decoded, DecoderRequest


class Ct2Engine:
    """The ``WhisperEngine`` for Whisper on CTranslate2."""

    def __init__(self, files: dict[str, bytes], device: str, index: int, kind: str) -> None:
        self._network = ctranslate2.models.Whisper(
            "", device, device_index=index, compute_type=kind, files=files
        )
        self.mels, self.is_multilingual = self._network.n_mels, self._network.is_multilingual

    def encode(self, features: ndarray, changed: range, earlier: Any = None) -> Any:
        batch = numpy.ascontiguousarray(features[None])
        return self._network.encode(ctranslate2.StorageView.from_array(batch))

    def decode(self, encoded: Any, request: DecoderRequest) -> Decoded:
        start, forced = [*request.prompt, *request.start], request.forced
        steps = len(forced) + request.most
        (result,) = self._network.generate(
            encoded,
            [[*start, *forced]],
            beam_size=BEAM,
            max_length=steps + max(steps, len(start)),  # CTranslate2 takes at most half as steps
            suppress_blank=False,
            suppress_tokens=request.suppressed,
        )
        new = [n for n in result.sequences_ids[0][len(forced) : steps] if n < request.end]
        if not new:
            return Decoded([], [], [])
        tokens, frames = [[*forced, *new]], 2 * request.states
        (alignment,) = self._network.align(encoded, request.start[:-1], tokens, frames)
        places, states = numpy.array(alignment.alignments).T
        starts = states[numpy.diff(places, prepend=-1) > 0].tolist()
        return Decoded(new, alignment.text_token_probs[len(forced) :], starts[len(forced) :])

    def languages(self, encoded: Any, start: int, names: Sequence[str]) -> Sequence[float]:
        probabilities = dict(self._network.detect_language(encoded)[0])
        return [probabilities.get(name, 0) for name in names]
