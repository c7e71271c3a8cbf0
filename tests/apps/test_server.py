"""`simulwait serve`, on loopback, as programs see it."""

import asyncio
import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import simulwait as package
from helpers import refusal, serving
from simulwait.live.web.rounds import Rounds
from simulwait.live.web.site import while_open
from simulwait.text.reading import read_lines

POLICIES = ["lag", "confidence", "waitk", "hold", "agree", "alignatt"]


@contextmanager
def client(address, **options):
    with connect(f"ws://{address}/ws", proxy=None, **options) as socket:
        assert json.loads(socket.recv(30))["policies"] == POLICIES
        yield socket


def ask(socket, message):
    socket.send(json.dumps(message) if isinstance(message, dict) else message)
    return json.loads(socket.recv(30))


def served(socket, sentence):
    words = sentence.split()
    replies = [ask(socket, {"type": "word", "text": word}) for word in words]
    replies.append(ask(socket, {"type": "end"}))
    assert [reply["finished"] for reply in replies] == [False] * len(words) + [True]
    timed = [(unit, min(n, len(words))) for n, r in enumerate(replies, 1) for unit in r["units"]]
    return timed, replies[-1]["text"]


def batched(model, sentence, **policy):
    (trace,) = package.load(model).translate([sentence], **policy)
    return list(zip(trace.text.split(), trace.delays, strict=True)), trace.text.replace(" ", "")


@pytest.mark.parametrize(
    "policy", [{}, {"lag": 1.5}, {"waitk": 2, "catch_up": True}, {"confidence": 0.5}, {"hold": 2}]
)
def test_served_equals_batched(server, live_model, toy, policy):
    with client(server) as socket:
        ask(socket, {"type": "start", **policy})
        for sentence in [*read_lines(toy / "test.en")[:3], "", "He runs. she swims he runs"]:
            assert served(socket, sentence) == batched(live_model, sentence, **policy)


def test_clients_that_speak_at_once_each_get_their_own_translation(server, live_model, toy):
    sentences = read_lines(toy / "test.en")[:8]

    def speak(sentence):
        with client(server) as socket:
            return served(socket, sentence)

    with ThreadPoolExecutor(len(sentences)) as clients:
        assert list(clients.map(speak, sentences)) == [batched(live_model, s) for s in sentences]


NONSENSE = [
    "{",
    b"\xff\x00",
    "[" * 4000,
    "[]",
    {"type": "word"},
    {"type": "word", "text": 3},
    {"type": "word", "text": "\ud800"},
    {"type": "word", "text": "a" * 501},
    {"type": "try", "text": "a " * 251, "ended": True},
    {"type": "start", "earlier": {"seconds": 1, "words": []}},
    {"type": "start", "sample_rate": 8000, "earlier": {"seconds": 99, "words": []}},
    {"type": "start", "sample_rate": 8000, "earlier": {"seconds": 1, "words": [["a", 0]]}},
    {"type": "start", "lag": "3"},
    {"type": "start", "lag": 0},
    {"type": "start", "waitk": 10**30},
    {"type": "start", "policy": "a.py"},
    {"type": "start", "lag": 2, "waitk": 2},
]


def test_nonsense_gets_an_error_and_changes_nothing(server, live_model):
    with client(server) as socket:
        ask(socket, {"type": "word", "text": "he"})
        assert [ask(socket, message)["type"] for message in NONSENSE] == ["error"] * len(NONSENSE)
        assert served(socket, "runs .")[1] == batched(live_model, "he runs .")[1]


def test_clients_that_stall_drop_or_overflow_disturb_no_other(server, live_model):
    word = json.dumps({"type": "word", "text": "he"})
    with client(server) as good, client(server) as stalled, client(server) as dropped:
        for _ in range(100):
            stalled.send(word)
        dropped.send(word)
        dropped.close_socket()
        with client(server) as large, pytest.raises(ConnectionClosed, match="1009"):
            ask(large, " " * 5000)
        assert served(good, "he runs .") == batched(live_model, "he runs .")
        stalled.close_socket()


def test_only_its_own_pages_may_connect(server):
    port = server.partition(":")[2]
    for origin in f"http://{server}", f"http://localhost:{port}", "https://talk.example":
        with client(server, origin=origin):
            pass
    for origin in f"http://elsewhere.example:{port}", "http://localhost:1", "null":
        with pytest.raises(InvalidStatus, match="403"), client(server, origin=origin):
            pass


def test_it_serves_its_page_on_loopback_and_no_other_file(server):
    assert server.startswith("127.0.0.1:")
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with fetch(f"http://{server}/") as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    with pytest.raises(OSError, match="404"):
        fetch(f"http://{server}/server.py")


def test_a_talk_may_be_longer_than_any_limit(server, live_model):
    with client(server) as socket:
        replies = [ask(socket, {"type": "word", "text": "He runs. " * 50}) for _ in range(2)]
    assert replies[-1]["text"] == batched(live_model, "He runs.")[1] * 100


def test_the_servers_own_flags_set_the_policy_and_the_beam(live_model, tmp_path):
    policy = tmp_path / "own.py"
    policy.write_text("def should_read(now):\n    return now.read < 2 + now.written")
    sentence = "mary thinks that tom washes old cars ."
    with serving(live_model, "--beam 2 --policy", policy) as address, client(address) as socket:
        assert served(socket, sentence) == batched(live_model, sentence, waitk=2, beam=2)
        ask(socket, {"type": "start", "lag": 4})
        assert served(socket, sentence) == batched(live_model, sentence, lag=4, beam=2)


def test_a_full_server_and_a_taken_port_say_so(live_model):
    with serving(live_model, "--max-connections 1") as address, client(address):
        with pytest.raises(ConnectionClosed, match="full"), client(address):
            pass
        assert "in use" in refusal("serve --model", live_model, "--port", address.partition(":")[2])


class Steps:
    """A stream that needs so many steps. If it has a ``gate``, each step waits for it."""

    def __init__(self, left, gate=None):
        self.left, self.gate, self.is_stepping = left, gate, False

    @property
    def busy(self):
        return self.left > 0


@pytest.mark.parametrize("alone", [False, True])
def test_a_slow_client_holds_up_no_other_and_a_leavers_work_is_cancelled(monkeypatch, alone):
    def advance(streams):
        for stream in streams:
            stream.is_stepping = True
            assert not stream.gate or stream.gate.wait(60)
            stream.left -= 1

    async def converse():
        rounds, slow, left = Rounds(), Steps(100, Event()), asyncio.Event()
        connection = SimpleNamespace(wait_closed=left.wait)
        leaver = asyncio.create_task(while_open(connection, rounds.catch_up(slow, alone)))
        while not slow.is_stepping:
            await asyncio.sleep(0.01)
        await asyncio.wait_for(rounds.catch_up(Steps(5)), 30)
        left.set()
        await leaver
        slow.gate.set()
        await rounds.catch_up(Steps(50))
        return slow

    monkeypatch.setattr("simulwait.live.web.rounds.advance", advance)
    assert asyncio.run(converse()).left == 99
