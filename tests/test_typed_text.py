"""Text as people type and read it, and as it comes through a pipe."""

import io
import json
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulwait as package
from helpers import command, refusal, shared_data, simulwait, write_lines
from simulwait.data import text
from simulwait.data.normalisation import RULES, normalise, without_spaces
from simulwait.live.flow import cut_into_sentences


def spelled(sentence):
    return " ".join(token for word in sentence.split() for token in normalise(word, list(RULES)))


@pytest.mark.parametrize(
    ("typed", "corpus"),
    [
        ("I don't like Mondays.", "i don 't like mondays ."),
        ("It’s 5 o’clock, isn’t it?", "it 's 5 o 'clock , isn 't it ?"),
        ("“Well…” Mr. O'Brien said!", "'' well ... '' mr. o'brien said !"),
        ("The U.S. part-timers' $1,000.50 (at 7:30).", None),
    ],
)
def test_typed_english_gets_the_corpus_spelling(typed, corpus):
    corpus = corpus or "the u.s. part-timers ' $ 1,000.50 ( at 7:30 ) ."
    assert spelled(typed) == corpus == spelled(corpus)


def test_the_corpus_spelling_stays_as_it_is():
    lines = text.read_lines(shared_data("small_parallel_enja") / "train.en")[:5000]
    assert sum(spelled(line) != line for line in lines) < 10


def test_a_typed_sentence_translates_as_its_corpus_spelling(live_model):
    typed, corpus = package.load(live_model).translate(
        ["Today Ken swims.", "today ken swims ."], lag=2
    )
    assert (typed.source_pieces, typed.text) == (corpus.source_pieces, corpus.text)
    assert max(typed.delays) == 3 and len(typed.source_pieces) >= 4


def test_only_spaces_beside_japanese_are_dropped():
    assert without_spaces("彼 は New York に 3 日 いた 。") == "彼はNew Yorkに3日いた。"


@given(st.text("ab \t\r\n\u3000\u2028\x85\ufeffe\u0301", max_size=30))
def test_a_flow_has_the_words_of_the_lines(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "flow"
    path.write_bytes(content.encode())
    lines = [[*line.split(), None] for line in text.read_lines(path)]
    assert list(text.flow(path)) == [item for line in lines for item in line]


def test_a_talk_is_cut_at_punctuation_line_ends_and_a_length():
    flow = ["Mr.", "Li", "ran.", None, None, '"Why?"', "no", "stop", None, *["on"] * 61]
    cut = " ".join(word or "|" for word in cut_into_sentences(flow))
    assert cut == 'Mr. Li ran. | "Why?" | no stop | ' + "on " * 60 + "| on"


@pytest.fixture
def piped(monkeypatch, capsys):
    def pipe(content, *flags):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        simulwait("translate --model", *flags)
        return capsys.readouterr().out

    return pipe


@pytest.mark.parametrize("flags", ["", "--keep-spaces", "--format jsonl", "--format trace"])
def test_piped_equals_batched(live_model, toy, piped, flags):
    batched = piped("", live_model, flags, "--input", toy / "test.en")
    assert piped((toy / "test.en").read_text(), live_model, flags) == batched
    assert (" " in batched) == bool(flags)


def test_a_talk_translates_as_its_sentences_do(live_model, piped):
    sentences = ["Today Ken swims.", "She buys red shoes.", "he runs"]
    flags = live_model, "--format jsonl"
    talk = piped(" ".join(sentences), *flags, "--split-sentences")
    assert talk == piped("\n".join(sentences), *flags)
    assert [json.loads(line)["source"] for line in talk.splitlines()] == sentences


def test_a_word_that_never_ends_is_refused(live_model, tmp_path):
    talk = write_lines(tmp_path / "talk", ["he runs", "a" * 50_000])
    message = refusal("translate --split-sentences --model", live_model, "--input", talk)
    assert f"{talk}:2: a word has over" in message


def test_words_come_out_before_the_line_ends_and_without_fairseq(live_model, tmp_path):
    sentence = "mary thinks that tom washes old cars"
    stream = package.load(live_model).stream(waitk=1)
    stream.push(sentence)
    assert (early := stream.text.encode())
    program = command("simulwait", "translate --waitk 1 --keep-spaces --model", live_model)
    with (tmp_path / "imports").open("w") as imports:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": imports}
        with subprocess.Popen(command("python", "-X importtime") + program, **pipes) as process:
            watchdog = threading.Timer(120, process.kill)
            watchdog.start()
            process.stdin.write(f"{sentence} ".encode())
            process.stdin.flush()
            assert process.stdout.read(len(early)) == early
            process.communicate()
            watchdog.cancel()
    imported = (tmp_path / "imports").read_text()
    assert "safetensors" in imported and "fairseq" not in imported
