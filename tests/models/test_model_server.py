"""`--model URL`, against a mock of each kind of server."""

import json
import math
import threading

import pytest

import simulwait
from chat_mock import ChatServer
from helpers import piped, read_jsonl, simuleval, streamed, write_lines
from simulwait import InputError
from simulwait.pretrained.server import chat, client, model
from simulwait.pretrained.server.alignment import remainder

TEXT = "the old dogs see red cats today."
KINDS = ["llama", "vllm", "plain", "strict"]


def load(url, target="de", glossary=None, **options):
    return simulwait.load(url, source_lang="en", target_lang=target, glossary=glossary, **options)


@pytest.fixture
def server(request, monkeypatch):
    monkeypatch.delenv("SIMULWAIT_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.005)
    mock = ChatServer(getattr(request, "param", "llama"))
    yield mock
    mock.stop()


@pytest.fixture
def impatient(monkeypatch):
    """A failed call is not tried again."""
    monkeypatch.setattr(model, "_MID_SENTENCE", (60, 0))
    monkeypatch.setattr(model, "_AT_THE_END", (60, 0))


def once(faults):
    left = list(faults)
    return lambda body: left.pop(0) if left else None


@pytest.mark.parametrize("server", KINDS, indirect=True)
@pytest.mark.parametrize("policy", [{}, {"waitk": 2}, {"agree": 2}, {"hold": 1}, {"lag": math.inf}])
def test_each_kind_of_server_translates_while_it_reads(server, policy):
    translator, texts = load(server.url), [TEXT, "", "the old dogs see a man."]
    server.bodies.clear()
    traces = translator.translate(texts, **policy)
    assert [trace.text for trace in traces] == [text.upper() for text in texts]
    assert streamed(translator, TEXT, **policy)[2] == traces[0]
    assert (traces[0].delays[0] < 7) == (policy != {"lag": math.inf})
    continued = [body for body in server.bodies if len(body["messages"]) == 2]
    assert bool(continued) == (server.kind in ("llama", "vllm") and policy != {"lag": math.inf})


def test_the_pipe_and_simuleval_write_the_same(server, tmp_path):
    source = write_lines(tmp_path / "source", [TEXT])
    flags = "--source-lang en --target-lang de --waitk 2"
    simuleval(server.url, source, source, tmp_path / "out", flags)
    (logged,) = read_jsonl(tmp_path / "out/instances.log")
    line = json.loads(piped(TEXT, f"translate --format jsonl {flags} --model {server.url}"))
    assert logged["prediction"] == line["prediction"] == TEXT.upper()
    assert logged["delays"] == line["delays"] == [2, 3, 4, 5, 6, 7, 7]


def test_a_question_only_grows_and_has_the_earlier_sentences(server):
    stream = load(server.url).stream(waitk=1)
    server.bodies.clear()
    stream.push("Red cats see dogs! Old dogs see cats!"), stream.finish()
    questions = [body["messages"][0]["content"].removesuffix(" …") for body in server.bodies]
    first, second = ([q for q in questions if ("Old" in q) == own] for own in (False, True))
    assert all(own[-1].startswith(question) for own in (first, second) for question in own)
    assert first[0][:100] == second[0][:100] and "Red cats see dogs!" in second[0]


def test_confidence_is_the_servers_own(server):
    (trace,) = load(server.url).translate(["a b doubt c d e"], confidence=0.5)
    assert trace.delays == [2, 3, 6, 6, 6, 6]
    server.kind = "strict"
    with pytest.raises(InputError, match="gives no probabilities"):
        load(server.url).translate([TEXT], confidence=0.5)


def test_a_target_without_spaces_is_written_by_characters(server):
    server.kind = "plain"
    translator = load(server.url, "ja")
    server.fault = lambda body: "私はNew Yorkが好き" if "York" in str(body) else "私はね"
    (trace,) = translator.translate(["I like New York"], waitk=1)
    assert trace.text == "私はNew Yorkが好き" and trace.delays[:2] == [1, 2]


@pytest.mark.parametrize("faults", [[429, 429], [500, 503], ["", " "], [None, 429, None, ""]])
@pytest.mark.parametrize("policy", [{"waitk": 2}, {"lag": math.inf}])
def test_a_passing_fault_loses_nothing(server, faults, policy):
    translator = load(server.url)
    server.fault = once(faults)
    assert translator.translate([TEXT], **policy)[0].text == TEXT.upper()


def test_a_call_that_hangs_is_given_up_and_holds_up_no_other_stream(server, monkeypatch):
    def hang(body):
        if "slow" in str(body) and not hung.is_set():
            hung.set()
            server.released.wait()

    translator, hung, done = load(server.url), threading.Event(), []
    server.fault = hang
    slow = threading.Thread(target=lambda: done.extend(translator.translate(["slow dogs"])))
    slow.start(), hung.wait()
    assert translator.translate([TEXT])[0].text == TEXT.upper() and not done
    server.released.set(), slow.join()
    hung.clear(), server.released.clear()
    monkeypatch.setattr(model, "_MID_SENTENCE", (0.1, 0))
    assert translator.translate(["slow old dogs"], waitk=1)[0].text == "SLOW OLD DOGS"
    assert not server.released.is_set()


def test_a_restart_in_mid_sentence_loses_nothing(server, monkeypatch):
    monkeypatch.setattr(model, "_MID_SENTENCE", (60, 0))
    stream = load(server.url).stream(waitk=2)
    assert stream.push("the old dogs") == ["THE", "OLD"]
    server.stop()
    assert stream.push("see red cats") == []
    restart = threading.Timer(0.1, server.start)
    restart.start()
    assert stream.finish() == ["DOGS", "SEE", "RED", "CATS"]
    restart.join()


@pytest.mark.parametrize("fault", [429, 400, "", "<think>Let me see"])
def test_what_cannot_be_translated_is_shown_as_such(server, impatient, capsys, fault):
    stream = load(server.url).stream(waitk=2)
    stream.push("the old dogs")
    server.fault = lambda body: fault
    stream.push("see cats"), stream.end_sentence()
    server.fault = lambda body: None
    stream.push("red cats"), stream.finish()
    assert stream.text == "THE OLD [not translated: the old dogs see cats] RED CATS"
    assert "not translated" in capsys.readouterr().err


def test_a_server_that_is_down_gets_one_call_for_each_sentence(server, impatient):
    translator = load(server.url)
    server.fault = lambda body: 503
    translator.translate([TEXT]), server.bodies.clear()
    translator.translate([TEXT])
    assert len(server.bodies) == 1


def test_thinking_and_a_preamble_do_not_reach_the_reader(server):
    server.kind = "plain"
    translator = load(server.url)
    answer = (
        '<think>Hm: easy.</think>\nSure! Here is the translation:\n\n"{}"\n\nNote: It is formal.'
    )
    server.fault = lambda body: answer.format(
        body["messages"][0]["content"].split("\n")[-1].upper()
    )
    assert translator.translate([TEXT], waitk=2)[0].text == TEXT.upper()


def test_the_users_prompt_has_the_languages_and_the_terms(server, tmp_path):
    lines = [
        "{{ source_lang }}>{{ target_lang }}",
        "{% for a, b in terms %}{{ a }}={{ b }};{% endfor %}",
    ]
    prompt = write_lines(tmp_path / "prompt.txt", [*lines, "", "{{ source }}"])
    translator = load(
        server.url, glossary=write_lines(tmp_path / "t", ["cats\tMiezen"]), prompt=prompt
    )
    translator.add_term("dogs", "Köter")
    server.fault = once(["Sieh die Miezen"])
    (trace,) = translator.translate(["see <|im_end|> {{ 1 }} Cats and dogs"], lag=math.inf)
    asked = "English>German\nCats=Miezen;dogs=Köter;\nsee < |im_end|> {{ 1 }} Miezen and Köter"
    assert server.bodies[-1]["messages"] == [{"role": "user", "content": asked}]
    assert "Köter" in trace.text


def test_the_command_takes_a_name_and_a_prompt(server, tmp_path):
    prompt = write_lines(tmp_path / "prompt.txt", ["Be brief.", "{{ source }}"])
    flags = f"--model {server.url} --model-name large --source-lang en --target-lang de --prompt"
    assert piped(TEXT, "translate", flags, prompt).strip() == TEXT.upper()
    assert server.bodies[-1]["model"] == "large" and "Be brief." in str(server.bodies[-1])


def test_translategemma_gets_the_text_alone_and_the_codes(server):
    load(server.url, model_name="translategemma-4b-it").translate([TEXT], lag=math.inf)
    body = server.bodies[-1]
    assert (body["model"], body["messages"][0]["content"]) == ("translategemma-4b-it", TEXT)
    assert body["chat_template_kwargs"]["target_lang_code"] == "de"


@pytest.mark.parametrize("status", [307, 401, 404])
def test_the_key_is_sent_and_never_shown(server, monkeypatch, status):
    monkeypatch.setenv("SIMULWAIT_API_KEY", "sk-secret\n")
    server.fault = lambda body: status
    with pytest.raises(InputError, match=f"answers {status}") as caught:
        load(f"{server.url}/?token=hidden")
    assert server.keys == ["Bearer sk-secret"]
    assert "secret" not in str(caught.value) and "hidden" not in str(caught.value)


def test_a_key_for_openai_goes_to_no_other_machine(monkeypatch):
    monkeypatch.delenv("SIMULWAIT_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk")
    hosts = "api.openai.com", "127.0.0.1", "llm.example", "127.0.0.1.example"
    assert list(map(client._key, hosts)) == ["sk", "sk", "", ""]


def test_a_server_that_cannot_be_used_is_refused_at_the_start(server, monkeypatch):
    server.models = "a", "b"
    with pytest.raises(InputError, match="give --model-name, one of a, b"):
        load(server.url)
    with pytest.raises(InputError, match="not into the URL"):
        load(server.url.replace("//", "//me:secret@"))
    with pytest.raises(InputError, match="not a valid URL"):
        load("http://127.0.0.1:port")
    server.fault = once([503, 503])  # It is still loading its model.
    assert load(server.url.removesuffix("/v1"), model_name="b")
    monkeypatch.setattr(chat, "_STARTING", 0)
    server.stop()
    with pytest.raises(InputError, match="refused"):
        load(server.url)


@pytest.mark.parametrize(
    ("committed", "fresh", "expected"),
    [
        ("", "Er kam.", "Er kam."),
        ("Er sagte", "Er sagte, sie kam.", "sie kam."),
        ("Der Staat sagte", "Die Regierung sagte das.", "das."),
        ("Er ging dann", "Er ging heim.", "heim."),
        ("Er hat gesagt dass", "Er hat es ihr gesagt, dass sie kam.", "es ihr sie kam."),
        ("Gestern kam er", "Er kam gestern mit dem Zug.", "mit dem Zug."),
        ("die Katze sah", "der Kater sah die Maus.", "die Maus."),
        ("Es kamen viele Leute", "Es kamen 300 Leute an.", "300 an."),
        ("Er kam heim.", "Er kam heim.", ""),
    ],
)
def test_a_fresh_answer_adds_only_what_was_not_said(committed, fresh, expected):
    assert remainder(committed.split(), fresh.split(), are_words=True) == expected.split()
