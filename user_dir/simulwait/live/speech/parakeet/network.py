"""Parakeet's network on ONNX Runtime. It keeps nothing between calls, so recognisers share it."""

from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from simulwait.live.speech.parakeet import graphs


class Encoded(NamedTuple):
    """What the encoder has made of some consecutive frames. Each array has a row for each."""

    frames: ndarray  # for the joint network
    layers: list[list[ndarray]]  # the keys, the values and the convolution's inputs of each

    def part(self, start: int, stop: int) -> "Encoded":
        layers = [[rows[start:stop] for rows in layer] for layer in self.layers]
        return Encoded(self.frames[start:stop], layers)


class Network:
    """Parakeet's encoder, its predictor and its joint network."""

    def __init__(self, weights: graphs.Weights, config: Any, threads: int) -> None:
        encoder = config.encoder_config
        self.blank, self.durations = config.blank_token_id, list(config.durations)
        self.stride = encoder.subsampling_factor  # features in a frame
        self._subsampling = graphs.subsampling(weights, encoder, threads)
        self._layers = [
            graphs.layer(weights, encoder, n, threads) for n in range(encoder.num_hidden_layers)
        ]
        self._projector = graphs.projector(weights, threads)
        self._predictor = graphs.predictor(weights, config.num_decoder_layers)
        self._joint = graphs.joint(weights, config.vocab_size)
        width, rows = config.decoder_hidden_size, numpy.zeros((0, encoder.hidden_size), "f")
        self.first_state = numpy.zeros(2 * config.num_decoder_layers * width, "f")
        self.nothing = Encoded(numpy.zeros((0, width), "f"), [[rows] * 3] * len(self._layers))

    def encode(self, features: ndarray, earlier: Encoded) -> Encoded:
        """The ``earlier`` frames, and then the new ones, which attend to them.

        If there are earlier frames, ``features`` [time, mels] begin with those of the last one,
        because the subsampling looks back.
        """
        (x,) = self._subsampling.run(None, {"features": features})
        x, layers = x[bool(len(earlier.frames)) :], []
        for session, old in zip(self._layers, earlier.layers, strict=True):
            keys, values, gated = old
            x, *new = session.run(None, {"x": x, "keys": keys, "values": values, "gated": gated})
            layers.append([numpy.concatenate(pair) for pair in zip(old, new, strict=True)])
        (frames,) = self._projector.run(None, {"x": x})
        return Encoded(numpy.concatenate([earlier.frames, frames]), layers)

    def predict(self, tokens: list[int], states: list[ndarray]) -> list[ndarray]:
        """The predictions and the states after each token has been read in its state."""
        inputs = {"tokens": numpy.array(tokens, numpy.int64), "state": numpy.stack(states)}
        return self._predictor.run(None, inputs)

    def join(self, sums: ndarray) -> list[ndarray]:
        """The log-probabilities of the tokens and of the durations, for each row's sum of a frame
        and a prediction."""
        return self._joint.run(None, {"sums": sums})
