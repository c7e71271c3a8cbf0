"""What hosted servers and gateways are reported to do, each as a mock."""

import itertools
import math
import threading

import pytest

import simulwait
from chat_mock import ChatServer
from helpers import piped, refusal, streamed, write_lines
from simulwait import InputError
from simulwait.pretrained.server import client, model

TEXT = "the old dogs see red cats today."
OK = b"HTTP/1.0 200 OK\r\n\r\n"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("SIMULWAIT_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(model, "_MID_SENTENCE", (60, 0))
    monkeypatch.setattr(model, "_AT_THE_END", (60, 0))
    mock = ChatServer("plain")
    yield mock
    mock.stop()


def load(server):
    return simulwait.load(server.url, source_lang="en", target_lang="de")


def whole(translator):
    return translator.translate([TEXT], lag=math.inf)[0].text


def cut_off(text):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": "length"}]}


@pytest.mark.parametrize("effort", ["none", "minimal", None])
def test_a_reasoning_model_starts_and_thinks_as_little_as_it_can(server, effort):
    def refuse(body):
        is_known = body.keys() <= {"model", "messages", "max_completion_tokens", "reasoning_effort"}
        is_allowed = body.get("reasoning_effort") in (None, effort)
        return None if is_known and is_allowed and body["max_completion_tokens"] >= 16 else 400

    server.fault = refuse
    assert whole(load(server)) == TEXT.upper()
    assert server.bodies[-1].get("reasoning_effort") == effort


def test_thinking_is_switched_off_on_ollama(server):
    server.fault = lambda body: None if body.get("reasoning_effort") == "none" else cut_off("")
    assert whole(load(server)) == TEXT.upper() and server.bodies[-1]["max_tokens"] < 200


def test_an_answer_whose_limit_went_on_thinking_is_asked_for_again(server):
    translator = load(server)
    server.fault = lambda body: cut_off("THE OLD DOGS SEE") if body["max_tokens"] < 1000 else None
    assert whole(translator) == TEXT.upper()
    server.fault = lambda body: cut_off("THE OLD DOGS SEE")
    assert whole(translator) == f"[not translated: {TEXT}]"


def test_an_endless_answer_is_not_given_more_room(server):
    translator = load(server)
    server.fault = lambda body: cut_off(TEXT.upper() + " AND SO" * 50)
    assert whole(translator) == TEXT.upper() + " AND SO"
    assert max(body["max_tokens"] for body in server.bodies) < 200


@pytest.mark.parametrize("start", [OK, b"HTTP/1.0 200 OK\r\nX-Slow: "], ids=["body", "header"])
def test_a_server_that_trickles_bytes_is_given_up(server, monkeypatch, capsys, start):
    translator = load(server)
    monkeypatch.setattr(model, "_AT_THE_END", (1, 0))
    spaces = iter(lambda: server.released.wait(0.01) or b" ", True)
    server.fault = lambda body: itertools.chain([start], spaces)
    (watchdog := threading.Timer(60, server.released.set)).start()
    assert whole(translator).startswith("[not translated") and not server.released.is_set()
    watchdog.cancel()
    assert "timed out" in capsys.readouterr().err


def test_a_403_may_refuse_only_the_probabilities(server):
    server.fault = lambda body: 403 if body.get("logprobs") else None
    assert whole(load(server)) == TEXT.upper() and server.bodies[-1]["temperature"] == 0


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((403, {"error": "flagged by moderation for sk-sec***1234 \x1b[2J"}), "403: .*moderation"),
        ((200, {"error": {"code": 402, "message": "no credit"}}), "402: .*no credit"),
        ((200, {"choices": [{"error": {"message": "provider down"}}]}), "500: .*provider down"),
        ((429, {"error": {"code": "insufficient_quota"}}), "429: .*insufficient_quota"),
    ],
)
def test_the_servers_own_reason_is_shown_without_the_key(server, monkeypatch, reply, cause):
    monkeypatch.setenv("SIMULWAIT_API_KEY", "sk-secret-1234")
    monkeypatch.setattr("simulwait.pretrained.server.chat._STARTING", 0)
    server.fault = lambda body: reply
    with pytest.raises(InputError, match=cause) as caught:
        load(server)
    assert not any(part in str(caught.value) for part in ("sk-sec", "1234", "\x1b", "API_KEY"))


def test_control_characters_and_lone_surrogates_do_not_reach_the_reader(server):
    translator = load(server)
    server.fault = lambda body: "DIE \x1b[31mALTEN\x07 HUNDE\ud83d SEHEN\x00 HEUTE \x9bKATZEN 🐈"
    assert whole(translator) == "DIE ALTEN HUNDE SEHEN HEUTE KATZEN 🐈"


@pytest.mark.parametrize("content", [b"[" * 100_000, b"1" * 10_000, b"\xff"], ids=range(3))
def test_an_answer_that_cannot_be_parsed_is_a_failed_call(server, capsys, content):
    translator = load(server)
    server.fault = lambda body: iter([OK, content])
    assert whole(translator).startswith("[not translated")
    assert "its answer is no" in capsys.readouterr().err


def test_only_a_server_elsewhere_with_https_counts_as_hosted():
    urls = "https://llm.example/v1", "http://llm.example/v1", "https://localhost/v1"
    assert [client.Client(url).is_hosted for url in urls] == [True, False, False]


@pytest.mark.parametrize("kind", ["plain", "vllm"])
def test_a_hosted_server_is_asked_at_every_fourth_word_and_not_for_a_draft(server, kind):
    server.kind, text = kind, "Aa b c d e f g h i j k l m n o p qq."
    translator = load(server)
    translator.model._chat.is_hosted = True
    (trace,), stream = translator.translate([text]), translator.stream()
    assert streamed(translator, text)[2] == trace
    assert trace.text == text.upper() and trace.delays[0] <= 5
    server.bodies.clear()
    for word in text.split():
        stream.push(word), stream.draft
    stream.finish()
    assert stream.text == text.upper() and len(server.bodies) == 4 + 1


@pytest.mark.parametrize("status", [401, 429])
@pytest.mark.parametrize("program", ["translate", "subtitle --rate 2"])
def test_a_failing_server_does_not_spoil_an_older_file(server, tmp_path, capsys, program, status):
    server.fault = lambda body: status if "dogs" in str(body) else None
    old = write_lines(tmp_path / "de.srt", ["a good translation"])
    files = "--input", write_lines(tmp_path / "en.txt", ["Red cats run.", TEXT]), "--output", old
    flags = f"--model {server.url} --source-lang en --target-lang de"
    assert "untranslated" in refusal(program, flags, *files)
    assert old.read_text() == "a good translation\n" and "de.part.srt" in capsys.readouterr().err
    assert "RED CATS RUN." in (tmp_path / "de.part.srt").read_text()


@pytest.mark.parametrize("way", ["", "--format jsonl", "--split-sentences"])
def test_a_source_that_has_the_mark_of_a_failure_is_no_failure(server, tmp_path, way):
    source = write_lines(tmp_path / "en.txt", ["Red cats [not translated: run]."])
    server.fault = lambda body: (
        "ROTE KATZEN [not translated: run]." if "cats" in str(body) else None
    )
    flags = f"translate --model {server.url} --source-lang en --target-lang de {way} --lag inf"
    assert "ROTE KATZEN [not translated: run]." in piped("", flags, "--input", source)
    server.fault = lambda body: 401 if "cats" in str(body) else None
    assert "untranslated" in refusal(flags, "--input", source)
