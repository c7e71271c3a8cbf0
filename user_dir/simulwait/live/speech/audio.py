"""Decodes sound into mono samples at Whisper's rate. Damaged parts are skipped with a warning."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy
from av.stream import Disposition
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.live.speech import RATE
from simulwait.text import languages

BLOCK = 1280  # samples that a reader gives out at a time
# With no protocols, a playlist cannot make FFmpeg open another file or an address.
NO_PROTOCOLS = {"protocol_whitelist": "none"}

_PHASE_MEMORY = 0.5  # seconds over which two channels are compared
_OPPOSITE = -0.5  # the correlation under which they count as opposite in phase
_SHORTEST_GAP, _LONGEST_GAP = 0.2, 3600  # seconds between time stamps that are filled with silence
_JITTER = 0.03  # seconds by which exact time stamps may still be off
_MISSING = 1.0  # seconds by which a sound may be shorter than its file says
_GUESSED_LENGTH = "mp3", "aac", "mpeg", "mpegts", "ac3"  # formats that may state no length
_WAV_SLACK = 4096  # bytes by which a WAV may be shorter than its header says
_WAV_STREAMED = 0x7FFF0000  # A WAV that was written to a pipe states at least this size.
_MOST_ERRORS = 100  # in a row, after which the rest of a file is given up
_MOST_WARNINGS = 5

_log = logging.getLogger(__name__)


class Resampler:
    """Converts a sound that comes in parts. Its rate and channels may change on the way."""

    def __init__(self) -> None:
        self._kind: object = None
        self._inner: Any = None
        self._products = numpy.zeros((2, 2))  # of the two channels, over the recent sound

    def frame(self, frame: Any) -> ndarray:
        """Converts a frame of PyAV."""
        kind, before = (frame.format.name, frame.layout.name, frame.sample_rate), []
        if kind != self._kind:
            before = [self.rest()]
            layout = "mono" if len(frame.layout.channels) == 1 else "stereo"
            self._kind, self._inner = kind, av.AudioResampler("fltp", layout, RATE)
        frame.pts = None
        return _joined([*before, *map(self._mono, self._inner.resample(frame))])

    def samples(self, samples: ndarray, rate: int) -> ndarray:
        """Converts an array of shape [time] or [time, channels], with values from −1 to 1."""
        if not len(samples):
            return _joined([])
        channels = samples.reshape(len(samples), -1).T
        if len(channels) > 2:
            channels = channels.mean(axis=0, keepdims=True)
        planes = numpy.ascontiguousarray(channels, numpy.float32)
        frame = av.AudioFrame.from_ndarray(planes, "fltp", "mono" if len(planes) == 1 else "stereo")
        frame.sample_rate = rate
        return self.frame(frame)

    def rest(self) -> ndarray:
        """Returns the samples that the filter still holds at the end of the sound."""
        parts, self._kind = self._inner.resample(None) if self._kind else [], None
        return _joined([self._mono(part) for part in parts])

    def _mono(self, frame: Any) -> ndarray:
        """Channels in opposite phase would cancel each other, so one of them is turned over."""
        channels = frame.to_ndarray()
        if len(channels) == 1:
            return channels[0]
        if numpy.isfinite(channels).all():
            self._products *= numpy.exp(-frame.samples / RATE / _PHASE_MEMORY)
            self._products += numpy.einsum("at,bt->ab", channels, channels, dtype=float)
        (left, both), (_, right) = self._products
        sign = -1 if both < _OPPOSITE * numpy.sqrt(left * right) else 1
        return (channels[0] + sign * channels[1]) / 2


def _joined(parts: list[ndarray]) -> ndarray:
    return numpy.concatenate([numpy.zeros(0, numpy.float32), *parts])


def from_pcm(data: bytes) -> ndarray:
    """Converts signed 16-bit little-endian samples."""
    return numpy.frombuffer(data, "<i2").astype(numpy.float32) / 2**15


def in_blocks(parts: Iterable[ndarray]) -> Iterator[ndarray]:
    """Regroups a sound, so that the words do not depend on how its format packs it."""
    held = _joined([])
    for part in parts:
        held = _joined([held, part])
        while len(held) >= BLOCK:
            yield held[:BLOCK]
            held = held[BLOCK:]
    if len(held):
        yield held


def _language(tag: str | None) -> str:
    """The code of a track's language. A Norwegian track serves for either written standard."""
    code = languages.parse(tag or "und").code
    return "no" if code == "nn" else code


def choose_track(container: Any, name: str, language: str | None, number: int | None) -> Any:
    """Returns the audio track with that number (from 1), or else the one in the spoken language."""
    tracks = list(container.streams.audio)
    if not tracks:
        raise InputError(f"{name}: has no sound")
    listed = ", ".join(f"{n} ({_language(t.language)})" for n, t in enumerate(tracks, 1))
    if number is not None:
        if not 1 <= number <= len(tracks):
            raise InputError(f"{name}: has no audio track {number}, only {listed}")
        return tracks[number - 1]
    wanted = [t for t in tracks if language and _language(t.language) == _language(language)]
    unnamed = [t for t in tracks if language and _language(t.language) == "und"]
    extras = Disposition.comment | Disposition.visual_impaired
    track = min(
        wanted or unnamed or tracks,
        key=lambda t: (bool(t.disposition & extras), not t.disposition & Disposition.default),
    )
    if len(tracks) > 1 and not wanted:
        message = "%s: has the audio tracks %s; track %d is used, and --audio-track picks another"
        _log.warning(message, name, listed, tracks.index(track) + 1)
    return track


def _frames(container: Any, track: Any, is_live: bool) -> Iterator[Any]:
    """Yields None for each part that cannot be read."""
    errors, due = 0, None
    # These formats skip a part with a wrong checksum, and only their exact times show it.
    is_exact = container.format.name in ("flac", "ogg")
    while errors < _MOST_ERRORS:
        try:
            for packet in container.demux(track):
                errors = 0
                try:
                    for frame in packet.decode():
                        if is_exact and due and (frame.time or 0) > due + _JITTER:
                            yield None
                        due = (frame.time or 0) + frame.samples / frame.sample_rate
                        yield frame
                except av.FFmpegError:
                    yield None
            return
        except av.FFmpegError:
            if is_live:
                raise
            errors += 1
            yield None


def decode(container: Any, track: Any, name: str, is_live: bool = False) -> Iterator[ndarray]:
    """Yields a track's samples. A live source raises when it breaks, so that it can be reopened."""
    heard, resampler = 0, Resampler()
    origin = (container.start_time or 0) / av.time_base
    warned: list[int] = []
    is_damaged = False

    def warn_of_damage() -> None:
        if len(warned) < _MOST_WARNINGS and not (warned and heard < warned[-1] + RATE):
            warned.append(heard)
            _log.warning("%s: is damaged at %.1f s; that part is skipped", name, heard / RATE)

    for frame in _frames(container, track, is_live):
        if frame is None:
            is_damaged = True
            continue
        if is_damaged:  # The warning waits for good sound, because a file without any is refused.
            warn_of_damage()
            is_damaged = False
        # Silence keeps the times right where the sound starts late, or a part is missing.
        gap = 0 if is_live else (frame.time or 0) - origin - heard / RATE
        for _ in range(int(10 * gap) if _SHORTEST_GAP < gap < _LONGEST_GAP else 0):
            heard += RATE // 10
            yield numpy.zeros(RATE // 10, numpy.float32)
        samples = resampler.frame(frame)
        if not numpy.isfinite(samples).all():
            warn_of_damage()
            samples = numpy.nan_to_num(samples, posinf=0, neginf=0)
        heard += len(samples)
        yield samples
    yield numpy.nan_to_num(resampler.rest(), posinf=0, neginf=0)
    stated = float((track.duration or 0) * (track.time_base or 0))
    if not heard or is_live:
        return
    if stated > heard / RATE + _MISSING and container.format.name not in _GUESSED_LENGTH:
        _log.warning("%s: is cut off at %.1f s of %.1f", name, heard / RATE, stated)
    elif is_damaged:
        warn_of_damage()


def _wav_options(path: Path, file: BinaryIO) -> dict[str, str]:
    """FFmpeg trusts a WAV's header, but a killed recorder leaves too small a size there."""
    size, head = path.stat().st_size, file.read(12)
    if not (head.startswith(b"RIFF") and head.endswith(b"WAVE")):
        return {}
    while len(chunk := file.read(8)) == 8:
        length = int.from_bytes(chunk[4:], "little")
        end = file.seek(length + length % 2, 1)
        if chunk[:4] != b"data":
            continue
        if size + _WAV_SLACK < end and length < _WAV_STREAMED:
            _log.warning("%s: is cut off at %s bytes of %s", path, f"{size:,}", f"{end:,}")
        following = file.read(8)
        is_chunk = re.match(rb"(?!RIFF)[\w ]{4}", following) and (
            end + int.from_bytes(following[4:], "little") <= size
        )
        if size > end + _WAV_SLACK and not is_chunk and not following.startswith(b"ID3"):
            _log.warning("%s: has more sound than its header says; all of it is read", path)
            return {"ignore_length": "1"}
        break
    return {}


def _file(path: Path, language: str | None, track: int | None) -> Iterator[ndarray]:
    try:
        # The file is opened here, so that FFmpeg never takes its name for an address.
        with path.open("rb") as file:
            if not file.peek(1):
                return
            options = NO_PROTOCOLS | _wav_options(path, file)
            file.seek(0)
            with av.open(file, "r", container_options=options) as container:
                chosen = choose_track(container, str(path), language, track)
                yield from decode(container, chosen, str(path))
    except av.FFmpegError as error:
        raise InputError(f"{path}: is no sound that can be read ({error.strerror})") from None


def read_audio(
    path: Path, language: str | None = None, track: int | None = None
) -> Iterator[ndarray]:
    """Returns the blocks of a sound or video file. A file without sound is refused at once."""
    blocks = in_blocks(_file(path, language, track))
    if not (first := list(islice(blocks, 1))):
        raise InputError(f"{path}: has no sound")
    return chain(first, blocks)
