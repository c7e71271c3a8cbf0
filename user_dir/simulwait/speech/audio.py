"""Sound from a file, a pipe or a client, as mono samples at Whisper's rate."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy
from numpy import ndarray

from simulwait.core.errors import InputError

RATE = 16_000
_BLOCK = 1280  # samples; how finely a file is dealt out
_MISSING = 1.0  # seconds by which a sound may fall short of what its file says
_GUESSED_LENGTH = "mp3", "aac", "mpeg", "mpegts", "ac3"  # formats that may state none
_SLACK, _STREAMED = 4096, 0x7FFF0000  # bytes; a WAV that was piped states about the most it can
_HEADERS = b"RIFF", b"OggS", b"fLaC", b"ID3", b"\x1aE\xdf\xa3"


class Resampler:
    """For a sound that comes in parts, whose rate or channels may change on the way."""

    def __init__(self) -> None:
        self._kind: object = None
        self._inner: Any = None

    def frame(self, frame: Any) -> ndarray:
        kind, before = (frame.format.name, frame.layout.name, frame.sample_rate), []
        if kind != self._kind:
            before = [self.rest()]
            self._kind, self._inner = kind, av.AudioResampler("flt", "mono", RATE)
        frame.pts = None
        return _joined([*before, *(part.to_ndarray()[0] for part in self._inner.resample(frame))])

    def samples(self, samples: ndarray, rate: int) -> ndarray:
        """[time] or [time, channels], from −1 to 1."""
        if not len(samples):
            return _joined([])
        mono = samples.reshape(len(samples), -1).mean(axis=1, dtype=numpy.float32)
        frame = av.AudioFrame.from_ndarray(mono[None], "flt", "mono")
        frame.sample_rate = rate
        return self.frame(frame)

    def rest(self) -> ndarray:
        parts, self._kind = self._inner.resample(None) if self._kind else [], None
        return _joined([part.to_ndarray()[0] for part in parts])


def _joined(parts: list[ndarray]) -> ndarray:
    return numpy.concatenate([numpy.zeros(0, numpy.float32), *parts])


def from_pcm(data: bytes) -> ndarray:
    return numpy.frombuffer(data, "<i2").astype(numpy.float32) / 2**15


def _decoded(path: Path) -> Iterator[ndarray]:
    heard, resampler = 0, Resampler()
    try:
        # Opened here, and with no protocols, so that neither a name nor a playlist reaches further.
        options = {"protocol_whitelist": "none"}
        with path.open("rb") as file, av.open(file, "r", options=options) as container:
            if not container.streams.audio:
                raise InputError(f"{path}: has no sound")
            track = container.streams.best("audio") or container.streams.audio[0]
            origin = (container.start_time or 0) / av.time_base
            for frame in container.decode(track):
                assert isinstance(frame, av.AudioFrame)
                gap = (frame.time or 0) - origin - heard / RATE  # as when the sound starts late
                for _ in range(int(10 * gap) if 0.2 < gap < 3600 else 0):
                    heard += RATE // 10
                    yield numpy.zeros(RATE // 10, numpy.float32)
                if not numpy.isfinite(samples := resampler.frame(frame)).all():
                    raise InputError(f"{path}: is damaged at {heard / RATE:.1f} s")
                heard += len(samples)
                yield samples
            stated = float((track.duration or 0) * (track.time_base or 0))
            if stated > heard / RATE + _MISSING and container.format.name not in _GUESSED_LENGTH:
                raise InputError(f"{path}: is cut off at {heard / RATE:.1f} s of {stated:.1f}")
    except av.FFmpegError as error:
        what = f"is damaged at {heard / RATE:.1f} s" if heard else "is no sound that can be read"
        raise InputError(f"{path}: {what} ({error.strerror})") from None
    yield resampler.rest()


def _blocks(parts: Iterable[ndarray]) -> Iterator[ndarray]:
    """So that the words do not depend on how a format packs its sound."""
    held = _joined([])
    for part in parts:
        held = _joined([held, part])
        while len(held) >= _BLOCK:
            yield held[:_BLOCK]
            held = held[_BLOCK:]
    yield held


def read_audio(path: Path) -> Iterator[ndarray]:
    """The file is decoded once beforehand, so that damage is found before any work."""
    with path.open("rb") as file:
        head, size = file.read(8), path.stat().st_size
    stated = int.from_bytes(head[4:], "little")
    if head.startswith(b"RIFF") and size + _SLACK < stated < _STREAMED:  # FFmpeg does not mind
        raise InputError(f"{path}: is cut off at {size:,} bytes of {stated:,}")
    if not (head and sum(map(len, _decoded(path)))):
        raise InputError(f"{path}: has no sound")
    return _blocks(_decoded(path))


def _piped(rate: int) -> Iterator[ndarray]:
    resampler, is_first = Resampler(), True
    while data := sys.stdin.buffer.read(2 * (rate * _BLOCK // RATE)):
        if is_first and data.startswith(_HEADERS):
            raise InputError("standard input is a sound file, and must be raw PCM; name the file")
        is_first = False
        yield resampler.samples(from_pcm(data[: len(data) // 2 * 2]), rate)
    yield resampler.rest()


def read_pcm(rate: int) -> Iterator[ndarray]:
    """Standard input: one channel of signed 16-bit little-endian samples."""
    return _blocks(_piped(rate))
