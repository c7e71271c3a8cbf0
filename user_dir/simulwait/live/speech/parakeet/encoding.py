"""Encodes a growing sound. Only its end is encoded at each step, and attends to the stored rest."""

from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from simulwait.live.speech.parakeet.graphs import MOST_FRAMES
from simulwait.live.speech.parakeet.network import Network

_OPEN = 16  # The last frames are encoded again at the next step, which has more sound after them.
_CONTEXT = 150  # the frames before those, which they attend to
_LEAST_POWER, _LEAST_DEVIATION = 2**-24, 1e-5  # as in Parakeet's training


class Spectrogram:
    """Parakeet's log-mel features before their normalisation, by the settings of transformers'
    feature extractor. That cannot compute a part of them."""

    def __init__(self, extractor: Any) -> None:
        self.hop, self._size = extractor.hop_length, extractor.n_fft
        self._emphasis, self._filters = extractor.preemphasis or 0, extractor.mel_filters.numpy().T
        margin = (self._size - extractor.win_length) // 2
        self._taper = numpy.pad(numpy.hanning(extractor.win_length), margin)

    def __call__(self, sound: ndarray, first: int = 0) -> ndarray:
        """The features [time, mels] from number ``first`` on."""
        emphasised = sound - self._emphasis * numpy.pad(sound[:-1], (1, 0))
        spans = sliding_window_view(numpy.pad(emphasised, self._size // 2), self._size)
        spectra = numpy.fft.rfft(spans[:: self.hop][first : len(sound) // self.hop] * self._taper)
        power = numpy.abs(spectra).astype(numpy.float32) ** 2
        return numpy.log(power @ self._filters + numpy.float32(_LEAST_POWER))


class GrowingEncoding:
    """The encoder's frames for the end of a sound that grows. The sound's first ``offset`` samples
    are never given."""

    def __init__(self, network: Network, spectrogram: Spectrogram, offset: int = 0) -> None:
        self._network, self._spectrogram = network, spectrogram
        self._frame = network.stride * spectrogram.hop  # samples
        self.end = offset  # the samples so far
        self._sound = numpy.zeros(0, numpy.float32)  # those that are still of use
        self._features = spectrogram(numpy.zeros(1, numpy.float32))
        self._encoded = network.nothing

    @property
    def start(self) -> int:
        """The sample at which the first of the ``frames`` begins."""
        return self.end - len(self._sound)

    @property
    def frames(self) -> ndarray:
        return self._encoded.frames

    def extend(self, samples: ndarray) -> None:
        """Encodes some more samples, and forgets what lies too far before them."""
        stride, count = self._network.stride, len(self.frames)
        first = max(0, count - _OPEN)
        new = -(-(len(self._sound) + len(samples)) // self._frame) - first
        dropped = max(0, first - min(_CONTEXT, MOST_FRAMES - new))
        self._sound = numpy.concatenate([self._sound[dropped * self._frame :], samples])
        self.end += len(samples)
        kept = self._features[dropped * stride : first * stride]
        self._features = numpy.concatenate([kept, self._spectrogram(self._sound, len(kept))])
        features = self._features[max(0, len(kept) - stride) :] - self._features.mean(axis=0)
        features /= self._features.std(axis=0, ddof=1) + numpy.float32(_LEAST_DEVIATION)
        self._encoded = self._network.encode(features, self._encoded.part(dropped, first))
