"""Sound files as people have them, and live sources."""

import io
import itertools
import os
import ssl
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from shutil import which

import av
import numpy
import pytest

from helpers import lacking
from simulwait import InputError
from simulwait.live.speech import sources
from simulwait.live.speech.audio import RATE, Resampler, read_audio
from simulwait.live.speech.sources import LiveSource, Lost, Regained


def tone(pitch, seconds):
    times = numpy.arange(round(seconds * RATE)) / RATE
    return (0.4 * numpy.sin(2 * numpy.pi * pitch * times)).astype(numpy.float32)


def pitch(samples):
    return round(abs(numpy.fft.rfft(samples)).argmax() * RATE / len(samples), -1)


def pcm(samples):
    return (samples * 2**15).astype("<i2").tobytes()


def encoded(path, codec, *tracks, rate=RATE, languages=()):
    """Each track has the shape [time] or [2, time]."""
    with av.open(str(path), "w") as container:
        layouts = ["mono" if track.ndim == 1 else "stereo" for track in tracks]
        streams = [container.add_stream(codec, rate, layout=layout) for layout in layouts]
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(numpy.atleast_2d(track), "fltp", layout)
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    return path


def wav(samples, stated=None, after=b""):
    data = pcm(samples)
    size = len(data) if stated is None else stated
    fields = min(size + 36, 2**32 - 1), b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", size
    return b"RIFF" + struct.pack("<I8sIHHIIHH4sI", *fields) + data + after


def heard(path, *choice):
    return numpy.concatenate(list(read_audio(path, *choice)))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.flac", "flac", 44_100), ("a.mp4", "aac", 48_000), ("a.wav", "pcm_s24le", 8000)],
)
def test_any_format_rate_and_phase_gives_the_same_sound(tmp_path, caplog, name, codec, rate, sign):
    sound = numpy.concatenate([tone(300, 0.5), tone(470, 0.5)])
    found = heard(encoded(tmp_path / name, codec, numpy.stack([sound, sign * sound]), rate=rate))
    assert abs(len(found) - len(sound)) < 0.05 * RATE and not caplog.text
    assert numpy.std(found[:15_000] - sound[:15_000]) < 0.1 * numpy.std(sound)


def test_arrays_in_opposite_phase_are_heard_and_two_speakers_both_are():
    left, right = tone(300, 1), tone(470, 1)
    assert numpy.allclose(Resampler().samples(numpy.stack([left, -left], 1), RATE), left)
    mixed = Resampler().samples(numpy.stack([left, right], 1), RATE)
    assert numpy.allclose(mixed, (left + right) / 2)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "flac"), ("a.mp4", "aac")])
def test_the_track_in_the_spoken_language_is_used(tmp_path, caplog, name, codec):
    path = encoded(tmp_path / name, codec, tone(300, 1), tone(500, 1), languages=["ger", "eng"])
    assert [pitch(heard(path, language)) for language in ("de", "en", "en-GB")] == [300, 500, 500]
    assert pitch(heard(path, "de", 2)) == 500 and not caplog.text
    assert pitch(heard(path)) == 300 and "1 (de), 2 (en); track 1 is used" in caplog.text
    with pytest.raises(InputError, match="no audio track 3"):
        heard(path, "en", 3)


@pytest.mark.parametrize("stated", [0, 8000, 2**32 - 1])
def test_a_wav_with_a_wrong_size_in_its_header_is_read_whole(tmp_path, caplog, stated):
    (path := tmp_path / "a.wav").write_bytes(wav(tone(300, 2), stated))
    assert numpy.allclose(heard(path), tone(300, 2), atol=1e-4)
    assert ("more sound than its header says" in caplog.text) == (stated < 2**31)


def test_the_tags_after_a_wav_are_not_sound(tmp_path, caplog):
    tags = b"LIST" + struct.pack("<I", 9000) + b"INFO".ljust(9000, b"\0")
    (path := tmp_path / "a.wav").write_bytes(wav(tone(300, 1), after=tags))
    assert len(heard(path)) == RATE and not caplog.text


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "mp3"), ("a.opus", "libopus"), ("a.wav", "pcm_s16le")]
)
def test_two_joined_files_are_both_heard(tmp_path, name, codec):
    parts = [encoded(tmp_path / name, codec, tone(hz, 2)).read_bytes() for hz in (300, 500)]
    (tmp_path / name).write_bytes(b"".join(parts))
    found = heard(tmp_path / name)
    assert (pitch(found[:RATE]), pitch(found[-RATE:])) == (300, 500)
    assert len(found) / RATE == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "mp3"), ("a.m4a", "aac"), ("a.flac", "flac"), ("a.aac", "aac")]
)
def test_a_glitch_loses_only_its_own_part(tmp_path, caplog, name, codec):
    sound = numpy.concatenate([tone(300, 4), tone(500, 2)])
    data = bytearray(encoded(path := tmp_path / name, codec, sound).read_bytes())
    data[len(data) // 3 : len(data) // 3 + 400] = numpy.random.default_rng(0).bytes(400)
    path.write_bytes(data)
    found = heard(path)
    assert (pitch(found[:RATE]), pitch(found[-RATE:])) == (300, 500)
    assert len(found) / RATE == pytest.approx(6, abs=0.4) and "is damaged at" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.wav", "pcm_s16le")])
def test_a_file_that_is_cut_off_gives_its_sound_and_a_warning(tmp_path, caplog, name, codec):
    noise = numpy.random.default_rng(0).normal(0, 0.1, 6 * RATE).astype(numpy.float32)
    data = encoded(path := tmp_path / name, codec, noise).read_bytes()
    path.write_bytes(data[: len(data) // 2])
    assert len(heard(path)) / RATE == pytest.approx(3, abs=0.5) and "is cut off" in caplog.text


def test_samples_that_are_not_numbers_become_silence(tmp_path, caplog):
    sound = tone(300, 1)
    sound[5000] = numpy.nan
    found = heard(encoded(tmp_path / "a.wav", "pcm_f32le", sound))
    assert numpy.array_equal(found, numpy.nan_to_num(sound)) and "is damaged" in caplog.text


@pytest.mark.parametrize("name", ["a.flac", "a.wav", "a.mp3"])
@pytest.mark.parametrize("size", [0, 50_000])
def test_a_file_without_sound_is_refused_before_any_work(tmp_path, name, size):
    (tmp_path / name).write_bytes(b"This is no sound. " * (size // 18))
    with pytest.raises(InputError, match=r"a\.\w+: (is no sound|has no sound)"):
        read_audio(tmp_path / name)


@pytest.mark.parametrize("kind", ["raw", "wav", "wav without a length", "flac"])
def test_standard_input_may_be_raw_or_a_sound_file(tmp_path, monkeypatch, caplog, kind):
    sound = tone(300, 2)
    data = {
        "raw": pcm(sound),
        "wav": wav(sound),
        "wav without a length": wav(sound, 0),
        "flac": encoded(tmp_path / "a.flac", "flac", sound).read_bytes(),
    }
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data[kind])))
    assert numpy.allclose(numpy.concatenate(list(LiveSource("-"))), sound, atol=1e-4)
    assert not caplog.text


@pytest.mark.parametrize("packed", [pcm, wav])
def test_a_stalled_pipe_gives_its_sound_and_can_be_closed(tmp_path, packed):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDWR), "wb", 0) as writer:
        threading.Thread(target=writer.write, args=[packed(tone(300, 3))], daemon=True).start()
        source, count = LiveSource(str(path)), 0
        (deadline := threading.Timer(20, source.close)).start()
        for block in source:
            if (count := count + len(block)) >= 2.8 * RATE:
                threading.Timer(0.05, source.close).start()
        deadline.cancel()
    assert count >= 2.8 * RATE


def test_a_file_is_played_in_real_time_from_its_start(tmp_path):
    sound = numpy.concatenate([tone(300, 60), tone(500, 0.5)])
    (path := tmp_path / "a.wav").write_bytes(wav(sound))
    began = time.monotonic()
    found = numpy.concatenate(list(LiveSource(str(path), start=60)))
    assert time.monotonic() - began >= 0.5 and numpy.allclose(found, tone(500, 0.5), atol=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="ALSA is Linux's")
def test_a_sound_card_is_read(tmp_path, monkeypatch):
    """ALSA's file plugin stands in for a card. It records in stereo at 48 kHz."""
    (tmp_path / "in.raw").write_bytes(pcm(tone(100, 6).repeat(2)))
    card = f'type file slave.pcm {{type null}} file "/dev/null" infile "{tmp_path}/in.raw"'
    (tmp_path / "alsa.conf").write_text(f"pcm.default {{{card}}}\n")
    for name in "ALSA_CONFIG_DIR", "ALSA_PLUGIN_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    assert pitch(numpy.concatenate(list(itertools.islice(LiveSource("mic"), 10)))) == 300
    with pytest.raises(InputError, match="mic:absent: cannot be opened"):
        LiveSource("mic:absent")


@contextmanager
def serving(answers, context=None):
    """Each request gets the next answer: a body, and the length to state for it, if any."""
    answers, over = iter(answers), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = next(answers, (None, None))
            self.send_response(503 if body is None else 200)
            if isinstance(length, int):
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body or b"")
            if length == "stall":
                over.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            over.set()
            server.shutdown()


def until_lost(items):
    blocks = []
    while not isinstance(item := next(items), Lost):
        blocks.append(item)
    return numpy.concatenate([numpy.zeros(0), *blocks]), item


@pytest.mark.parametrize("fault", [None, "stall"])
def test_a_lost_stream_is_tried_again_and_the_gap_is_reported(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(sources, "_TIMEOUT", 1.0)
    first, second = (
        encoded(tmp_path / "a.aac", "aac", tone(hz, 3)).read_bytes() for hz in (300, 500)
    )
    with serving([(first, fault), (None, None), (second, None)]) as address:
        source = LiveSource(f"http://user:secret@{address}/secret?key=secret")
        before, lost = until_lost(items := iter(source))
        gap, (after, _) = next(items), until_lost(items)
        source.close()
    assert (pitch(before), pitch(after)) == (300, 500)
    assert isinstance(gap, Regained) and gap.seconds >= 0.7
    assert "secret" not in source.name + lost.reason


def test_a_recording_at_an_address_goes_on_where_it_broke_and_then_ends():
    data = wav(sound := numpy.concatenate([tone(300, 4), tone(500, 0.6)]))
    with serving([(data[:-12_000], len(data)), *[(data, len(data))] * 9]) as address:
        items = list(LiveSource(f"http://{address}/talk.wav", start=4))
    found = numpy.concatenate([item for item in items if isinstance(item, numpy.ndarray)])
    assert numpy.allclose(found, sound[4 * RATE :], atol=1e-4)


def test_a_streams_certificate_is_checked(tmp_path, monkeypatch):
    if not which("openssl"):
        lacking("openssl")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    flags = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    names = "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"
    argv = ["openssl", *flags.split(), *names, "-keyout", key, "-out", certificate]
    subprocess.run(argv, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    data = encoded(tmp_path / "a.aac", "aac", tone(300, 3)).read_bytes()
    with serving([(data, None)] * 9, context) as address:
        assert isinstance(next(iter(LiveSource(f"https://{address}/"))), Lost)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert pitch(until_lost(iter(LiveSource(f"https://{address}/")))[0]) == 300


def test_a_playlist_cannot_reach_a_local_file(tmp_path):
    private = encoded(tmp_path / "private.aac", "aac", tone(300, 1))
    lines = "#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", private.as_uri(), "#EXT-X-ENDLIST"
    (playlist := tmp_path / "a.m3u8").write_text("\n".join(lines))
    with pytest.raises(InputError, match="no sound"):
        read_audio(playlist)
    with serving([(playlist.read_bytes(), None)]) as address:
        assert isinstance(next(iter(LiveSource(f"http://{address}/a.m3u8"))), Lost)
    with pytest.raises(InputError, match="file:// cannot be read"):
        LiveSource(private.as_uri())
