"""A client's sound, which is mono, 16-bit and little-endian, as samples for the recogniser."""

from typing import TYPE_CHECKING

from simulwait.core.errors import InputError
from simulwait.live.speech.recognisers import require_speech

if TYPE_CHECKING:
    from numpy import ndarray


class Pcm:
    """Converts one client's sound, which comes at ``rate`` samples a second, to 16 kHz."""

    def __init__(self, rate: object) -> None:
        if not (type(rate) is int and 8000 <= rate <= 192_000):
            raise InputError("sample_rate must be a whole number from 8000 to 192000")
        require_speech()
        from simulwait.live.speech import audio

        self._rate, self._decode, self._resampler = rate, audio.from_pcm, audio.Resampler()

    def seconds(self, data: bytes) -> float:
        if len(data) % 2:
            raise InputError("the sound is not of whole 16-bit samples")
        return len(data) / 2 / self._rate

    def samples(self, data: bytes) -> "ndarray":
        self.seconds(data)
        return self._resampler.samples(self._decode(data), self._rate)

    def rest(self) -> "ndarray":
        """The few samples that the resampler still holds."""
        return self._resampler.rest()
