"""Whisper in ONNX Runtime, for a CPU.

Whisper's encoder adapts to a voice, so it errs much less with 20 s of speech than with 5 s. A CPU
cannot encode so much at each chunk. Here only the changed states are encoded, and they attend to
the stored keys and values of all others.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy
from numpy import ndarray
from onnxruntime import InferenceSession

from simulwait.live.speech.whisper.engines import graphs
from simulwait.live.speech.whisper.engines.engine import STATES, Decoded, DecoderRequest
from simulwait.live.speech.whisper.engines.search import log_softmax, search
from simulwait.live.speech.whisper.engines.weights import WhisperWeights

_SILENCE = -0.9  # the features of padding after speech of a usual loudness
_MULTILINGUAL = 51865  # the fewest tokens of a Whisper that knows more than English
_HIDDEN = -1e9  # the bias of a token that may not be seen


class _Encoded(NamedTuple):
    """The keys and values of all states, as ``graphs.encoder`` lays them out."""

    own: list[ndarray]
    cross: list[ndarray]


class _Tree:
    """The decoder, as ``search.Tree`` describes it."""

    def __init__(self, session: InferenceSession, encoded: _Encoded) -> None:
        self._session = session
        self._cross = {f"cross{n}": part for n, part in enumerate(encoded.cross)}
        self._own = [encoded.cross[1][:, :0]] * len(encoded.cross)
        self.attentions: list[ndarray] = []

    def read(self, tokens: Sequence[int], paths: Sequence[Sequence[int]], count: int) -> ndarray:
        size = len(self.attentions) + len(tokens)
        mask = numpy.full((len(tokens), size), _HIDDEN, numpy.float32)
        for row, path in zip(mask, paths, strict=True):
            row[path] = 0
        numbers = {"tokens": tokens, "positions": [len(p) - 1 for p in paths], "first": [-count]}
        inputs = {name: numpy.array(value, numpy.int64) for name, value in numbers.items()}
        inputs |= {f"own{n}": part for n, part in enumerate(self._own)}
        logits, attention, *self._own = self._session.run(
            None, inputs | self._cross | {"mask": mask}
        )
        self.attentions += list(attention.swapaxes(0, 1))
        return logits


class OrtEngine:
    """The ``WhisperEngine`` for Whisper on ONNX Runtime."""

    def __init__(
        self, weights: WhisperWeights, aligning: Sequence[Sequence[int]], threads: int
    ) -> None:
        self._decoder = graphs.decoder(weights, aligning, threads)
        self._encoder = graphs.encoder(weights, threads)
        self._width, self.mels, _ = weights.stored("encoder/conv1/weight").shape
        self._layers = len(weights.layers("encoder"))
        self.is_multilingual = len(weights.stored("decoder/embeddings/weight")) >= _MULTILINGUAL

    def _states(self, features: ndarray, changed: range, own: list[ndarray]) -> _Encoded:
        inputs = {f"own{n}": part for n, part in enumerate(own)} | {"features": features[None]}
        for name, place in ("first", changed.start), ("last", changed.stop):
            inputs[name] = numpy.array([place], numpy.int64)
        results = self._encoder.run(None, inputs)
        return _Encoded(results[: len(own)], results[len(own) :])

    def _whole(self, features: ndarray) -> _Encoded:
        nothing = numpy.zeros((0, self._width), numpy.float32)
        return self._states(features, range(STATES), [nothing] * 2 * self._layers)

    @cached_property
    def _silence(self) -> _Encoded:
        return self._whole(numpy.full((self.mels, 2 * STATES), _SILENCE, numpy.float32))

    def encode(
        self, features: ndarray, changed: range, earlier: _Encoded | None = None
    ) -> _Encoded:
        if len(changed) == STATES:
            return self._whole(features)
        encoded = earlier or _Encoded(*([part.copy() for part in kind] for kind in self._silence))
        new, span = self._states(features, changed, encoded.own), slice(changed.start, changed.stop)
        for whole, part in zip(encoded.own, new.own, strict=True):
            whole[span] = part
        for n, (whole, part) in enumerate(zip(encoded.cross, new.cross, strict=True)):
            whole[(slice(None), span) if n % 2 else (..., span)] = part
        return encoded

    def decode(self, encoded: _Encoded, request: DecoderRequest) -> Decoded:
        return search(_Tree(self._decoder, encoded), request)

    def languages(self, encoded: _Encoded, start: int, names: Sequence[str]) -> Sequence[float]:
        logits = _Tree(self._decoder, encoded).read([start], [[0]], 1)
        return numpy.exp(log_softmax(logits[:, start + 1 :][:, : len(names)]))[0].tolist()
