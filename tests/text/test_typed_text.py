"""Text as people type and read it, and as it comes through a pipe."""

import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulwait as package
from helpers import command, piped, refusal, shared_data, write_lines
from simulwait.core.words import split, without_spaces
from simulwait.text import reading
from simulwait.text.normalisation import RULES, normalise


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
    lines = reading.read_lines(shared_data("small_parallel_enja") / "train.en")[:5000]
    assert sum(spelled(line) != line for line in lines) < 10


def test_a_typed_sentence_translates_as_its_corpus_spelling(live_model):
    typed, corpus = package.load(live_model).translate(
        ["Today Ken swims.", "today ken swims ."], lag=2
    )
    assert (typed.source_pieces, typed.text) == (corpus.source_pieces, corpus.text)
    assert max(typed.delays) == 3 and len(typed.source_pieces) >= 4


def test_only_spaces_beside_japanese_are_dropped():
    assert without_spaces("彼 は New York に 3 日 いた 。") == "彼はNew Yorkに3日いた。"


@given(st.text("ab狗。か\u3099 \t\r\n\u3000\u2028\x85\ufeffe\u0301", max_size=30), st.booleans())
def test_a_flow_has_the_words_of_the_lines(tmp_path_factory, content, characters):
    path = tmp_path_factory.getbasetemp() / "flow"
    path.write_bytes(content.encode())
    lines = [[*split(line, characters), "\n"] for line in reading.read_lines(path)]
    assert list(reading.flow(path, characters)) == [item for line in lines for item in line]


@pytest.mark.parametrize("flags", ["", "--keep-spaces", "--format jsonl", "--format trace"])
def test_piped_equals_batched(live_model, toy, tmp_path, flags):
    lines = [*reading.read_lines(toy / "test.en")[:6], "", "♪", "He runs. she swims he runs"]
    source, program = write_lines(tmp_path / "en", lines), ("translate --model", live_model, flags)
    batched = piped("", *program, "--input", source)
    assert piped("\n".join(lines), *program) == batched
    assert (" " in batched) == bool(flags)


@pytest.mark.parametrize("style", ["text", "jsonl"])
def test_a_talk_translates_as_its_sentences_do_however_it_is_wrapped(live_model, style):
    program = "translate --model", live_model, "--format", style
    talk = piped("Today Ken swims. She buys\nred shoes.\nhe runs", *program, "--split-sentences")
    assert talk == piped("Today Ken swims.\nShe buys red shoes.\nhe runs", *program)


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
