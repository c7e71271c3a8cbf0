"""Sound that arrives by itself: from a pipe, a sound card, a stream, or a file that is played."""

import io
import os
import queue
import re
import ssl
import sys
import sysconfig
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import av
import certifi
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.live.speech.audio import (
    BLOCK,
    NO_PROTOCOLS,
    RATE,
    Resampler,
    choose_track,
    decode,
    from_pcm,
    in_blocks,
    read_audio,
)

_SCHEMES = "http", "https", "rtmp", "rtmps", "rtsp", "rtp", "tcp", "udp"
_PROTOCOLS = ",".join([*_SCHEMES, "tls", "crypto"])  # A stream's playlist cannot name a local file.
_TIMEOUT = 10.0  # seconds without data, after which a stream counts as lost
_FIRST_RETRY, _SLOWEST_RETRY = 0.25, 4.0  # seconds
_POLL = 0.1  # seconds from one look at whether the source was closed to the next
_BUFFER = 600 * RATE // BLOCK  # blocks that may wait for a slow consumer: ten minutes

# How sound files begin: WAV, Ogg, FLAC, MP3, Matroska, AIFF, AU, FLV and MP4.
_HEADER = re.compile(
    rb"RIFF|RF64|OggS|fLaC|ID3|\x1aE\xdf\xa3|FORM|\.snd|FLV\x01|....ftyp", re.DOTALL
)


class Lost(NamedTuple):
    """A notice that a live source has broken, and is being tried again."""

    reason: str


class Regained(NamedTuple):
    """A notice that a live source is back, after so many seconds without sound."""

    seconds: float


def is_live(name: str) -> bool:
    """Whether the name stands for something other than a finished file."""
    path = Path(name)
    return (
        name == "-" or _is_url(name) or _is_card(name) or (path.is_fifo() or path.is_char_device())
    )


def _is_url(name: str) -> bool:
    return bool(re.match("[A-Za-z][A-Za-z0-9]+://", name))


def _is_card(name: str) -> bool:
    return name.partition(":")[0] == "mic"


def _without_secrets(url: str) -> str:
    """A password, a path and a query may each hold a stream's key."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"the stream's address is not valid ({error})") from None
    if parts.scheme not in _SCHEMES:
        raise InputError(f"{parts.scheme}:// cannot be read; use one of {', '.join(_SCHEMES)}")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _open_url(url: str) -> Any:
    # FFmpeg checks no certificate unless it is told to.
    authorities = ssl.get_default_verify_paths().cafile or certifi.where()
    options = {"protocol_whitelist": _PROTOCOLS, "tls_verify": "1", "ca_file": authorities}
    # By default FFmpeg would listen for five seconds before it gives any sound.
    options["analyzeduration"] = "500000"
    return av.open(url, "r", container_options=options, timeout=_TIMEOUT)


def _open_card(device: str) -> Any:
    if sys.platform == "darwin":
        return av.open(f":{device or 'default'}", "r", format="avfoundation")
    if sys.platform == "win32":
        return av.open(f"audio={device}", "r", format="dshow")
    # PyAV's wheels bring their own ALSA library, which does not know the system's folders.
    plugins = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "alsa-lib")
    plugins = plugins if plugins.is_dir() else Path("/usr/lib64/alsa-lib")
    os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")
    os.environ.setdefault("ALSA_PLUGIN_DIR", str(plugins))
    # ALSA's "plug" converts the rate and the channels to those that the card has.
    return av.open(re.sub("^hw:", "plughw:", device) or "default", "r", format="alsa")


class _Pipe:
    """Reads without Python's buffer, whose lock would block the exit while a thread waits in it."""

    def __init__(self, file: Any) -> None:
        raw = file.raw if isinstance(file, io.BufferedReader) else file
        self._read, self.head = raw.read, b""
        while len(self.head) < 8 and (data := self._read(8 - len(self.head))):
            self.head += data

    def read(self, size: int) -> bytes:
        data, self.head = self.head[:size], self.head[size:]
        return data or self._read(size)


def _raw_samples(pipe: _Pipe, rate: int) -> Iterator[ndarray]:
    resampler, held, size = Resampler(), b"", 2 * (rate * BLOCK // RATE)
    while data := pipe.read(size - len(held)):
        held += data
        if len(held) == size:
            yield resampler.samples(from_pcm(held), rate)
            held = b""
    yield resampler.samples(from_pcm(held[: len(held) // 2 * 2]), rate)
    yield resampler.rest()


class LiveSource:
    """Sound that arrives in real time.

    Iterate over it for blocks of sound, with a ``Lost`` and a ``Regained`` around each outage.

    ``name`` is a file, ``-`` for standard input, a stream's URL, ``mic`` or ``mic:DEVICE``.
    ``sample_rate`` is that of raw PCM in a pipe. ``language`` or ``track`` picks one of several
    audio tracks. A recording, which is a file or a URL that states its length, is played in real
    time from ``start`` seconds on. Its first ``earlier`` seconds come at once.
    """

    def __init__(
        self,
        name: str,
        sample_rate: int = RATE,
        language: str | None = None,
        track: int | None = None,
        start: float = 0.0,
        earlier: float = 0.0,
    ) -> None:
        if not 4000 <= sample_rate <= 384_000:
            raise InputError(f"--sample-rate must be from 4000 to 384000, not {sample_rate}")
        self.name = "standard input" if name == "-" else name  # safe to show
        self._language, self._track = language, track
        self._played = round(start * RATE)  # samples of a recording
        self._paced_from = self._played + round(earlier * RATE)
        self._is_closed = self._is_stopped = False
        self._items: Iterator[ndarray | Lost | Regained]
        if _is_url(name):
            self.name = _without_secrets(name)
            self._items = self._reopening(name, None)
        elif _is_card(name):
            try:
                self._items = self._reopening(name, self._open(name))
            except av.FFmpegError as error:
                raise InputError(
                    f"{name}: cannot be opened ({error.strerror}); name a sound card as "
                    "mic:DEVICE, such as mic:hw:1 for card 1 of `arecord -l`"
                ) from None
        elif is_live(name):
            self._items = in_blocks(self._piped(name, sample_rate))
        else:
            self._items = self._in_real_time(read_audio(Path(name), language, track))

    def close(self) -> None:
        """Ends the iteration, even if the source is stalled. Safe in a thread or signal handler."""
        self._is_closed = True

    def stop(self) -> None:
        """Reads no more. The iteration ends after the sound that has been read already."""
        self._is_stopped = True

    def __iter__(self) -> Iterator[ndarray | Lost | Regained]:
        # A thread keeps reading while the consumer works, because a sound card drops what waits.
        waiting: queue.Queue[Any] = queue.Queue(_BUFFER)
        threading.Thread(target=self._read_into, args=[waiting], daemon=True).start()
        try:
            while not self._is_closed:
                try:
                    item = waiting.get(timeout=_POLL)
                except queue.Empty:
                    if not self._is_stopped:
                        continue
                    item = None
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            self.close()

    def _read_into(self, waiting: "queue.Queue[Any]") -> None:
        def put(item: object) -> None:
            while not self._is_closed:
                with suppress(queue.Full):
                    return waiting.put(item, timeout=_POLL)

        try:
            for item in self._items:
                put(item)
                if self._is_closed or self._is_stopped:
                    break
            put(None)
        except Exception as error:
            put(error)
        finally:
            self._items = iter(())  # which closes the file, the card or the connection

    def _piped(self, name: str, rate: int) -> Iterator[ndarray]:
        pipe = _Pipe(sys.stdin.buffer if name == "-" else Path(name).open("rb", 0))  # noqa: SIM115
        if not _HEADER.match(pipe.head):
            yield from _raw_samples(pipe, rate)
            return
        # A program that writes a WAV to a pipe cannot know its length. Small packets come early.
        options = NO_PROTOCOLS | {"ignore_length": "1", "max_size": "1024", "analyzeduration": "1"}
        options |= {"probesize": "32"} if pipe.head.startswith(b"RIFF") else {}
        try:
            with av.open(pipe, "r", container_options=options) as container:
                yield from self._decoded(container)
        except av.FFmpegError as error:
            raise InputError(
                f"{self.name}: cannot be read from a pipe ({error.strerror}); name the file"
            ) from None

    def _decoded(self, container: Any) -> Iterator[ndarray]:
        track = choose_track(container, self.name, self._language, self._track)
        return decode(container, track, self.name, is_live=True)

    def _in_real_time(self, blocks: Iterable[ndarray]) -> Iterator[ndarray]:
        """Skips what has been played already."""
        position, origin = 0, None
        for block in blocks:
            position += len(block)
            if position > self._played:
                if origin is None:
                    origin = time.monotonic() - max(self._played, self._paced_from) / RATE
                time.sleep(max(0, origin + position / RATE - time.monotonic()))
                new, self._played = position - self._played, position
                yield block[-new:]

    def _open(self, name: str) -> Any:
        return _open_url(name) if _is_url(name) else _open_card(name.partition(":")[2])

    def _connection(self, name: str, container: Any) -> Generator[ndarray, None, str | None]:
        """Returns why the source was lost, or None at the end of a recording."""
        try:
            with container or self._open(name) as opened:
                blocks = in_blocks(self._decoded(opened))
                length = (opened.duration or 0) / av.time_base
                # Only a download has a size. A live WAV states a length too, but a false one.
                is_recording = length > 0 and (opened.size > 0 or opened.format.name != "wav")
                yield from self._in_real_time(blocks) if is_recording else blocks
                return None if is_recording else "the stream has ended"
        except av.error.ExitError:
            return f"no data for {_TIMEOUT:g} s"
        except av.FFmpegError as error:
            return str(error.strerror)  # The whole message has the address, with its secrets.

    def _reopening(self, name: str, container: Any) -> Iterator[ndarray | Lost | Regained]:
        last_sound, retry, is_lost = time.monotonic(), _FIRST_RETRY, False
        while not self._is_closed:
            connection, container = self._connection(name, container), None
            try:
                while True:
                    block = next(connection)
                    if is_lost:
                        yield Regained(time.monotonic() - last_sound)
                    last_sound, retry, is_lost = time.monotonic(), _FIRST_RETRY, False
                    yield block
            except StopIteration as stop:
                reason = stop.value
            if reason is None:
                return
            if not is_lost:
                yield Lost(reason)
            time.sleep(retry)
            retry, is_lost = min(2 * retry, _SLOWEST_RETRY), True
