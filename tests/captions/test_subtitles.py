"""The layout of cues, and the `subtitle` command on transcripts."""

import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulwait as package
from helpers import refusal, simulwait, write_lines
from simulwait.core.trace import Trace
from simulwait.core.words import Word
from simulwait.live.captions.layout import Caption, Cue, Rolling, lay_out
from simulwait.live.captions.lines import break_lines, divide, width
from simulwait.live.captions.transcripts import read_speech
from simulwait.live.captions.writing import sentence_cues, srt, webvtt
from simulwait.live.talk.seconds import trailing


def test_lost_text_does_not_make_the_lag_negative():
    times = {"span": (0, 30), "times": [2, 3, 4], "computed_times": [2, 3, 4]}
    assert trailing([Trace("", "a b c", "word", [], 60, **times)], False)["lag"] == 2.5


def rolling(*sentences):
    """Each sentence is a text, which is committed at once, and its time."""
    captions = (
        Caption(text, 0, 0, parts=[(at, f" {w}") for w in text.split()]) for text, at in sentences
    )
    return lay_out(Rolling(), captions)


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("seed", range(5))
def test_rolling_captions_have_two_short_lines_and_show_each_word_for_a_second(unit, seed):
    rng, now, sentences, due = random.Random(seed), 0, [], {}
    for _ in range(12):
        units = []
        for _ in range(rng.choice([1, 3, 40])):
            now += rng.choice([0, 0, 0, 0.05, 0.4, 4])
            units.append(f"w{len(due)}x" if unit == "word" else chr(0x4E00 + len(due)))
            due[units[-1]] = now
        parts = [(due[u], " " * (unit == "word") + u) for u in units]
        sentences.append(Caption("", 0, 0, parts=parts))
    cues = lay_out(Rolling(), sentences)
    assert all(a.start < a.end <= b.start for a, b in itertools.pairwise(cues))
    for lines in (cue.text.split("\n") for cue in cues):
        assert len(lines) <= 2 and max(map(len, lines)) <= (42 if unit == "word" else 16)
    for word, time in due.items():
        showing = [cue for cue in cues if word in cue.text]
        assert sum(cue.end - cue.start for cue in showing) >= 1000
        assert showing[0].start >= round(1000 * time)


def test_sentence_cues_last_as_the_speech_does_and_a_long_word_is_broken():
    long = Caption(" ".join(["abcdefghi"] * 16), 0, 8)
    cues = sentence_cues([long, Caption("x" * 50, 8, 8.2), Caption("y", 9.5, 12)])
    assert [cue[:2] for cue in cues] == [(0, 4000), (4000, 8000), (8000, 9000), (9500, 12000)]
    assert cues[2].text == "x" * 42 + "\n" + "x" * 8


def test_a_run_of_short_sentences_does_not_delay_the_next():
    said = [(f"No{n}.", n / 4) for n in range(8)] + [("Then we all went home together.", 2)]
    for cues in rolling(*said), sentence_cues(Caption(text, at, at + 0.25) for text, at in said):
        assert all(a.end <= b.start for a, b in itertools.pairwise(cues))
        for text, at in said:
            showing = [cue for cue in cues if text in " ".join(cue.text.split())]
            assert 1000 * at - 1000 < showing[0].start <= 1000 * at
            assert showing[-1].end - showing[0].start >= 1000


@pytest.mark.parametrize(
    "lines",
    [
        ["When the rain stopped,", "we walked back to the old hotel."],
        ["We walked back to the hotel", "because the rain had stopped."],
        ["Ich glaube nicht daran,", "dass wir heute noch ankommen."],
        ["雨がやんだので、", "私たちはホテルに戻りました。"],
        [
            "We waited for more than an hour,",
            "but the bus never came.",
            "So we walked all the way home,",
            "and we were very tired.",
        ],
    ],
)
def test_lines_break_at_clauses(lines):
    assert break_lines(("" if lines[0][0] == "雨" else " ").join(lines)) == lines


def test_a_rolling_line_that_is_nearly_full_ends_with_its_clause():
    cues = rolling(("After the rain had stopped, we walked back.", 1))
    assert cues[-1].text == "After the rain had stopped,\nwe walked back."


@given(
    st.text("ab, .語の。", min_size=1, max_size=200),
    st.lists(st.integers(1, 40), min_size=1, max_size=5),
)
def test_breaking_and_dividing_lose_nothing(text, shares):
    text = " ".join(text.split())
    lines, parts = break_lines(text), divide(text, shares)
    assert all(0 < width(line) <= 1 for line in lines) and len(parts) == len(shares)
    assert (
        "".join(lines).replace(" ", "") == "".join(parts).replace(" ", "") == text.replace(" ", "")
    )
    assert all(parts) or len(text.split()) < len(shares)


def test_markup_stays_text():
    cues = [Cue(1000, 4000, "<i>a & b"), Cue(3_600_000, 3_603_000, "{\\an8} -->")]
    assert webvtt(cues) == (
        "WEBVTT\n\n00:00:01.000 --> 00:00:04.000\n&lt;i&gt;a &amp; b\n\n"
        "01:00:00.000 --> 01:00:03.000\n{\\an8} --&gt;\n\n"
    )
    assert srt(cues).replace("\u2060", "·") == (
        "1\n00:00:01,000 --> 00:00:04,000\n<·i>a & b\n\n"
        "2\n01:00:00,000 --> 01:00:03,000\n{·\\an8} --·>\n\n"
    )


def test_ctm_whisper_and_a_rate_give_the_same_subtitles(live_model, tmp_path, capsys):
    sentences = ["Today Ken swims.", "She buys red shoes."]
    words = list(enumerate(" ".join(sentences).split()))
    ctm = ["\ufeff;; a talk", *(f"talk\t1 {n / 2} 0.5  {word} 0.9\r" for n, word in words), ""]
    whisper = [{"word": f" {word}", "start": n / 2, "end": n / 2 + 0.5} for n, word in words]
    segments = {"segments": [{"words": whisper[:2]}, {"words": whisper[2:]}]}
    inputs = [
        (write_lines(tmp_path / "talk.CTM", ctm),),
        (write_lines(tmp_path / "talk.json", [json.dumps(segments)]),),
        (write_lines(tmp_path / "talk.txt", sentences), "--rate 2"),
    ]
    found, out = set(), tmp_path / "talk.vtt"
    for talk in inputs:
        simulwait("subtitle --json --lag 2 --model", live_model, "--output", out, "--input", *talk)
        report = json.loads(capsys.readouterr().out)
        assert 0 < report["ideal"]["lag"] < report["with_computing"]["lag"]
        found.add((out.read_text("utf-8"), report["sentences"], report["ideal"]["lag"]))
    ((cues, count, _),) = found
    assert count == 2
    for trace in package.load(live_model).translate(sentences, lag=2):
        assert trace.text.replace(" ", "") in cues.splitlines()


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("a.ctm", "t 1 0 he", "", "a.ctm:1: is not"),
        ("a.ctm", "t 1 0,5 1 he", "", "a.ctm:1: is not"),
        ("a.ctm", "t 1 0 nan he", "", "cannot last"),
        ("a.ctm", "t 1 2 1 he\nt 1 1 1 runs", "", "a.ctm:2: starts before"),
        ("a.ctm", "t 1 0 1 he\nu 1 1 1 runs", "", "second recording"),
        ("a.ctm", ";; empty", "", "no words"),
        ("a.ctm", "t 1 0 1 he", "--rate 2", "either"),
        ("a.json", '{"segments": [{"text": "he"}]}', "", "--word_timestamps"),
        ("a.json", "[1]", "", "--word_timestamps"),
        ("a.json", '{"words": [{"word": "he"}]}', "", "--word_timestamps"),
        ("a.srt", "he runs", "", "is not SRT"),
        ("a.vtt", "he runs", "", "is not WebVTT"),
        ("a.vtt", "WEBVTT\n\n00:0x --> 00:02\nhe runs", "", "times are not as in"),
        ("a.json", '{"segm', "", "not valid JSON"),
        ("a.txt", "he runs", "", "--rate"),
        ("a.txt", "he runs", "--rate 0", "above 0"),
        ("a.txt", "he runs", "--rate 2 --output a.doc", ".vtt or .srt"),
    ],
)
def test_bad_times_are_refused_before_the_model_loads(tmp_path, name, content, flags, message):
    talk = write_lines(tmp_path / name, [content])
    assert message in refusal("subtitle --model absent --input", talk, flags)


def test_a_line_end_takes_no_time(tmp_path):
    speech = read_speech(write_lines(tmp_path / "talk", ["a", "b"]), 2)
    assert speech.words() == [Word("a", 0, 0.5), Word("b", 0.5, 1, breaks=1)]
