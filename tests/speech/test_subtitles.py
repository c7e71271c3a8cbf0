"""Latency in seconds, and subtitles."""

import itertools
import json
import re

import pytest
import torch

import simulwait as package
from bidirectional import SOURCE_END, TARGET_END, TYPES, Bidirectional
from helpers import refusal, simulwait, write_lines
from simulwait.core.decoder import Decoder
from simulwait.core.model import Prediction
from simulwait.core.stream import Stream
from simulwait.core.words import Word
from simulwait.policies.waitk import WaitK
from simulwait.speech.captions import srt, updates, webvtt
from simulwait.speech.seconds import interpret, trailing
from simulwait.speech.transcripts import Transcript, read_speech


class Echo(Bidirectional):
    """Under wait-2 it repeats each word one word later."""

    def predict(self, prefixes):
        said = [[*p.source[len(p.target) :], SOURCE_END][0] for p in prefixes]
        logits = torch.eye(TYPES)[[TARGET_END if token == SOURCE_END else token for token in said]]
        return Prediction(logits, [None] * len(prefixes))


def echoed(speech, **options):
    model = Echo(0)
    stream = Stream(Decoder(model, WaitK(2)), model.segmenter, "word", **options)
    return list(interpret(Transcript(speech), stream))


def test_the_latencies_of_an_echo_are_those_worked_out_by_hand():
    speech = [Word(word, 10 + n, 11 + n) for n, word in enumerate(["a", "b", "c", "d!"])]
    sentences = echoed(speech, clock=itertools.count(step=1.5).__next__)
    # Out at 12, 13, 14 and 14, against 10, 11, 12 and 13. The lag stops at the first 14.
    assert trailing(sentences, False) == {"lag": 2, "start_offset": 2, "end_offset": 0}
    # Each turn takes 1.5 s and waits for the one before: out at 14, 15.5, 17 and 17.
    assert trailing(sentences, True) == {"lag": 4.5, "start_offset": 4, "end_offset": 3}


def test_a_pause_ends_a_sentence_only_once_it_has_lasted():
    first, second = echoed([Word("a", 0, 1), Word("b", 1.5, 2), Word("c", 9, 10)])
    assert updates(first) == [(2, "a"), (3, "a b")]
    assert (first.span, second.span, second.times) == ((0, 2), (9, 10), [10])


def test_cues_do_not_overlap_and_markup_stays_text():
    shown = [(0.5, "x"), (1, "lost"), (1.0002, "<i>a & b"), (3600, "{\\an8} -->")]
    assert webvtt(shown) == (
        "WEBVTT\n\n00:00:00.500 --> 00:00:01.000\nx\n\n"
        "00:00:01.000 --> 00:00:04.000\n&lt;i&gt;a &amp; b\n\n"
        "01:00:00.000 --> 01:00:03.000\n{\\an8} --&gt;\n\n"
    )
    assert srt(shown[2:]).replace("\u2060", "·") == (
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
        assert trace.text.replace(" ", "") in re.findall(r"--> .*\n(.*)", cues)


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
    assert list(speech.words()) == [("a", 0, 0.5, 0), ("b", 0.5, 1, 1)]
