"""`simulwait room`, on loopback, as programs see it."""

import json
import os
import resource
import signal
import socket
import ssl
import subprocess
import sys
from http.client import HTTPSConnection
from urllib.error import HTTPError

import pytest
import webvtt
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import scripted_models
from helpers import refusal
from scripted_room import (
    KEY,
    RATE,
    eventually,
    fetch,
    open_room,
    room_process,
    say,
    served,
    tones,
    words,
)
from simulwait.live.speech.sources import Lost, Regained
from simulwait.live.web import site
from simulwait.live.web.room.running import Player
from simulwait.live.web.room.speaker import read_key
from sounds import pcm, write_wav

SCRIPTED = sys.executable, scripted_models.__file__
SOUND = {"type": "sound", "name": "a", "sample_rate": RATE}


@pytest.fixture
def room(tmp_path):
    with served(tmp_path) as running:
        yield running


def opened(room, path, **options):
    return connect(room.url.replace("http", "ws") + path, proxy=None, close_timeout=0.2, **options)


def send(connection, *messages):
    for message in messages:
        connection.send(json.dumps(message) if isinstance(message, dict) else message)


def ask(speaker, *messages):
    """The next message that is not the room's regular status."""
    send(speaker, *messages)
    while (answer := json.loads(speaker.recv(60)))["type"] == "status":
        pass
    return answer


def speak(room, numbers):
    room.connect("test")
    room.hear(tones(numbers))
    room.end_source()
    assert room.wait(60)


def read_until_the_end(listener):
    lines = []
    while True:
        update = json.loads(listener.recv(60))
        lines += [line["text"] for line in update["lines"]]
        if update["state"] == "ended" and update["open"] == "":
            return " ".join(lines).split()


def test_without_the_key_nothing_changes_and_no_listener_is_sent_it(room):
    controls = [SOUND, pcm(tones([9])), {"type": "pause"}, {"type": "end"}]
    controls += [{"type": "term", "source": "w0"}, {"type": "resume"}]
    controls += [
        {"type": "new"},
        {"type": "title", "title": "a"},
        {"type": "remove", "source": "a"},
    ]
    keys = ["", KEY[:-1], f"{KEY} ", KEY.upper(), None, True, [KEY], "\ud800"]
    attempts = [
        ("/speaker", first) for first in [*({"key": k} for k in keys), *controls, "[" * 9999]
    ]
    attempts += [("/feed/de", first) for first in [{"key": KEY}, *controls]]
    before, received = room.journal.path.read_bytes(), []
    for path, first in attempts:
        with opened(room, path) as connection, pytest.raises(ConnectionClosed, match="1008"):
            send(connection, first, *controls[:3])
            while True:
                received.append(connection.recv(60))
    assert room.journal.path.read_bytes() == before and room.health()["time"] == 0
    assert all('"lines"' in message for message in received)

    with opened(room, "/speaker") as speaker, opened(room, "/feed/de") as listener:
        assert ask(speaker, {"key": KEY})["type"] == "hello"
        assert ask(speaker, SOUND) == {"type": "send", "from": 0}
        assert ask(speaker, pcm(tones([0, 1])), {"type": "end"})["type"] == "done"
        while "de:w1" not in "".join(received):
            received.append(listener.recv(60))
    paths = ["", "watch", "screen", "speak", "health", "room.json", "qr.svg", "feed/en"]
    paths += ["transcript/de.txt", "transcript/en.vtt", "speak.js"]
    received += [fetch(f"{room.url}/{path}") for path in paths]
    assert not any(KEY in text for text in [*received, room.journal.path.read_text()])
    for path in "key", "journal.jsonl", "transcript/../key.txt", "index.html", "ws":
        with pytest.raises(HTTPError, match="404"):
            fetch(f"{room.url}/{path}")


def test_each_folder_has_a_private_key_of_its_own(tmp_path):
    (other := tmp_path / "other").mkdir()
    assert read_key(tmp_path) == read_key(tmp_path) != read_key(other)
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0


def test_a_speakers_nonsense_is_refused_and_a_second_microphone_takes_over(room):
    nonsense = ["{", {"type": "term", "source": " "}, {"type": "term", "source": "a" * 201}]
    nonsense += [{"type": "term", "source": "a", "targets": [1]}, SOUND | {"sample_rate": 1}]
    nonsense += [SOUND | {"holds": float("nan")}, {"type": "new", "spoken": "../a"}]
    nonsense += [{"type": "new", "title": 1}, {"type": "title", "title": "a" * 201}]
    with opened(room, "/speaker") as first, opened(room, "/speaker") as second:
        for speaker in first, second:
            ask(speaker, {"key": KEY})
        assert {ask(first, message)["type"] for message in nonsense} == {"error"}
        ask(first, SOUND)
        assert "16-bit" in ask(first, b"odd")["message"]
        assert ask(first, pcm(tones([0])), SOUND | {"holds": 0})["from"] == 0.5
        assert ask(first, SOUND | {"holds": 3})["from"] == 3
        ask(second, SOUND | {"name": "b"})
        assert (
            ask(first, pcm(tones([1]))) == ask(first, SOUND | {"holds": 3}) == {"type": "replaced"}
        )


def test_a_listener_gets_each_line_once_from_wherever_it_asks(room):
    with opened(room, "/feed/de") as early:
        assert json.loads(early.recv(60))["state"] == "waiting"
        speak(room, range(480))
        assert read_until_the_end(early) == words(range(480), "de")
    for query, first in [("", 280), ("?from=0", 0), ("?from=119", 476), ("?from=x", 280)]:
        with opened(room, f"/feed/fr{query}") as late:
            assert read_until_the_end(late) == words(range(first, 480), "fr")
    polled = json.loads(fetch(f"{room.url}/feed/en?from=119"))
    assert polled["lines"] == [{"text": "w76 w77 w78 w79!"}]


def test_a_feed_goes_on_to_the_next_talk_and_the_earlier_ones_stay(room):
    def get(path):
        return json.loads(fetch(f"{room.url}/{path}"))

    with opened(room, "/speaker") as speaker, opened(room, "/feed/fr") as listener:
        speak(room, range(8))
        assert read_until_the_end(listener) == words(range(8), "fr")
        new = {"type": "new", "title": " Zwei\ud800 ", "spoken": "de", "talk": 1, "id": 7}
        ask(speaker, {"key": KEY})
        assert ask(speaker, new) == ask(speaker, new) and room.day.number == 2
        say(room.day.room, range(20, 25))
        while not (lines := json.loads(listener.recv(60))["lines"]):
            pass
        assert lines == [{"text": " ".join(words(range(20, 24), "fr"))}]
    talks = [(talk["number"], talk["title"], talk["spoken"]) for talk in get("talks.json")]
    assert talks == [(1, "", "en"), (2, "Zwei?", "de")] and get("room.json")["spoken"] == "de"
    assert get("feed/fr?talk=1")["state"] == "ended" and len(get("feed/fr?talk=1")["lines"]) == 2
    for query, numbers in ("", range(20, 24)), ("?talk=1", range(8)):
        assert fetch(f"{room.url}/transcript/fr.txt{query}").split() == words(numbers, "fr")
    for path in "transcript/fr.txt?talk=3", "feed/fr?talk=0", "feed/fr?talk=x":
        with pytest.raises(HTTPError, match="404"):
            get(path)


def test_a_listener_who_never_reads_costs_bounded_memory_and_loses_nothing(room):
    stalled = socket.socket()
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    stalled.connect(("127.0.0.1", room.port))
    line, transcript = "x" * 1000, room.transcripts["de"]
    with opened(room, "/feed/de?from=0", sock=stalled, max_queue=1) as idle:
        (connection,) = eventually(lambda: room.connections.connections)
        with opened(room, "/feed/de?from=0") as reader:
            for number in range(1000):
                transcript.add_text(f"{number}{line}", 0, 0)
                transcript.end_sentence(0, 0)
                room.on_change("de")
            room.end_source()
            everything = read_until_the_end(reader)
        assert everything == [f"{number}{line}" for number in range(1000)]
        assert 0 < connection.transport.get_write_buffer_size() < 100_000  # a tenth of the text
        assert read_until_the_end(idle) == everything


def test_a_full_room_still_answers_polls_and_the_speaker(tmp_path):
    with served(tmp_path, places=1) as room, opened(room, "/feed/de") as listener:
        listener.recv(60)
        with opened(room, "/feed/fr") as extra, pytest.raises(ConnectionClosed, match="1013"):
            extra.recv(60)
        assert json.loads(fetch(f"{room.url}/feed/fr"))["open"] == ""
        with opened(room, "/speaker") as speaker:
            ask(speaker, {"key": KEY})
            assert json.loads(speaker.recv(60))["listeners"] == 1


def test_a_foreign_site_cannot_read_the_talk(tmp_path):
    with served(tmp_path, "https://talk.example/hall") as room:
        for origin in room.url, "https://talk.example":
            with opened(room, "/feed/de", origin=origin) as listener:
                assert listener.recv(60)
        for origin in "http://elsewhere.example", "http://127.0.0.1:1", "null":
            with pytest.raises(InvalidStatus, match="403"), opened(room, "/feed/de", origin=origin):
                pass
        with pytest.raises(HTTPError, match="403"):
            fetch(f"{room.url}/transcript/de.txt", Host=f"elsewhere.example:{room.port}")
        about = json.loads(fetch(f"{room.url}/room.json", Host="talk.example"))
        assert about["watch"] == "https://talk.example/hall/watch"


def test_it_serves_https_with_a_certificate(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=room"
    make += " -addext subjectAltName=IP:127.0.0.1 -out"
    subprocess.run([*make.split(), certificate, "-keyout", key], check=True, capture_output=True)
    with served(tmp_path, tls=site.load_certificate(certificate, key)) as room:
        trust = ssl.create_default_context(cafile=certificate)
        (client := HTTPSConnection("127.0.0.1", room.port, context=trust)).request(
            "GET", "/room.json"
        )
        assert json.load(client.getresponse())["watch"] == f"https://127.0.0.1:{room.port}/watch"
    assert "--certificate-key" in refusal("room --record", tmp_path, "--certificate", certificate)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target-lang de", "needs --source-lang"),
        ("--source-lang en --target-lang de,de", "each language once"),
        ("--source-lang en --target-lang de,deu", "each language once"),
        ("--source-lang en --target-lang de --url talk.example", "--url must be"),
        ("--source-lang en --target-lang de --input absent.wav", "absent.wav"),
    ],
)
def test_a_wrong_flag_is_refused_before_any_model_is_loaded(tmp_path, flags, message):
    assert message in refusal("room --record", tmp_path, flags)


def test_a_stream_that_comes_back_leaves_a_gap(tmp_path):
    class Stream(list):
        name = "rtmp://camera"

    with open_room(tmp_path) as room:
        stream = Stream([Lost(""), Regained(9), tones([0]), Lost(""), Regained(9), tones([4])])
        Player(room.day, stream, "a", is_live=True).play()
        assert room.wait(60) and room.transcripts["de"].as_text() == "de:w0\n[…]\nde:w4\n"


def test_a_file_goes_on_where_it_was_after_a_kill(tmp_path):
    flags = "--input", write_wav(tmp_path / "talk.wav", tones(range(10)))
    with room_process(tmp_path / "talk", *flags) as room:
        eventually(lambda: "fr:w1" in room.transcript("fr.txt"))
    with room_process(tmp_path / "talk", *flags) as room:
        eventually(lambda: room.health()["state"] == "ended")
        assert room.transcript("fr.txt").split() == words(range(10), "fr")


def test_a_closed_terminal_still_gets_all_of_a_pipes_sound_into_the_transcripts(tmp_path):
    """The five minutes come at once, so most of them wait in a queue."""
    with room_process(tmp_path, "--input", "-", stdin=subprocess.PIPE) as room:
        room.stdin.buffer.write(pcm(tones(range(600))) + bytes(200_000))  # more than a pipe holds
        for _ in range(2):
            room.send_signal(signal.SIGHUP)
        assert room.wait(120) == 0
    assert (tmp_path / "de.txt").read_text().split() == words(range(600), "de")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_a_room_that_cannot_write_outlives_the_end_and_then_fails_with_a_message(tmp_path):
    pipes = {"stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with room_process(tmp_path, **pipes) as room, opened(room, "/speaker") as speaker:
        resource.prlimit(room.pid, resource.RLIMIT_FSIZE, (0, 0))
        ask(speaker, {"key": room.key})
        ask(speaker, SOUND)
        ask(speaker, pcm(tones([0, 1])), {"type": "end"})
        assert any("trying again" in line for line in room.stderr)
        assert room.transcript("de.txt") == "de:w0 de:w1\n" and not room.health()["recording"]
        room.terminate()
        assert room.wait(120) == 1 and "lacks the end of the talk" in room.stderr.read()


def test_a_file_is_captioned_in_three_languages(tmp_path):
    flags, folder = ["--input", write_wav(tmp_path / "talk.wav", tones([4, 5]))], tmp_path / "talk"
    with room_process(folder, *flags, program=SCRIPTED) as room:
        languages = "--source-lang en --target-lang de"
        assert "another room" in refusal("room", languages, "--record", folder)
        eventually(lambda: room.health()["state"] == "ended")
        for code in "en", "de", "fr":
            assert room.transcript(f"{code}.txt").split() == words([4, 5], code)
        cues = webvtt.from_string(room.transcript("de.vtt"))
        assert " ".join(cue.text for cue in cues).split() == room.transcript("de.txt").split()
        with opened(room, "/speaker") as speaker:
            assert not ask(speaker, {"key": room.key})["takes_sound"]
            assert ask(speaker, {"type": "term", "source": "Dashwood"})["refusals"] == []
        french = room.transcript("fr.txt")
        room.send_signal(signal.SIGTERM)
        assert room.wait(60) == 0 and (folder / "fr.txt").read_text("utf-8") == french


@pytest.mark.parametrize("targets", ["en", "eng_Latn,de"])
def test_a_target_that_is_the_spoken_language_under_another_tag_is_the_speech(tmp_path, targets):
    sound = write_wav(tmp_path / "talk.wav", tones([4, 5]))
    flags = "--source-lang", "en-US", "--target-lang", targets, "--input", sound
    with room_process(tmp_path / "talk", *flags) as room:
        eventually(lambda: room.health()["state"] == "ended")
        assert list(room.health()["languages"]) == [*targets.split(",")[1:], "en-US"]
        assert room.transcript("en.txt") == room.transcript("en-US.txt") == "w4 w5\n"
        with pytest.raises(HTTPError, match="404"):
            room.transcript("fr.txt")
