"""From sound to captions, with whisper-tiny and T5-small."""

import io
import json
import sys

import numpy
import pytest
import torch
import webvtt

import simulwait as package
from helpers import read_jsonl, refusal, run, simuleval, simulwait, write_lines
from simulwait.apps import options
from simulwait.core.events import SentenceEnd
from simulwait.core.trace import joined
from simulwait.speech.listener import Listener, believed
from simulwait.speech.whisper import Said, Whisper
from simulwait.talk.channel import Channel
from simulwait.talk.talk import Talk
from sounds import ASR, CASCADE, RATE, T5, errors, pcm, silence, speech, write_wav

GERMAN = [
    "Er war kein übel gesinnter junger Mann.",
    "Er hätte sogar selbst liebenswürdig gemacht werden können.",
]
TWO = "0880", "0930"


@pytest.fixture(scope="module")
def whisper():
    return Whisper(ASR, "en", torch.device("cpu"))


@pytest.fixture(scope="module")
def t5():
    return package.load(T5, source_lang="en", target_lang="de")


@pytest.fixture
def subtitle(t5, monkeypatch):
    monkeypatch.setattr(options, "load_translator", lambda args: t5)
    return lambda *parts: simulwait("subtitle", CASCADE, "--input", *parts)


def heard(whisper, t5, sound, chunk=0.64):
    talk = Talk([Channel.translated(t5)], Listener(whisper, chunk))
    events = [e for n in range(0, len(sound), 1280) for e in talk.hear(sound[n : n + 1280])]
    return joined([e.trace for e in events + talk.finish() if isinstance(e, SentenceEnd)])


def test_a_recording_becomes_captions_and_a_log_that_is_scored(subtitle, tmp_path, capsys):
    talk, log = write_wav(tmp_path / "talk.wav", speech(*TWO)), tmp_path / "log.jsonl"
    subtitle(talk, "--output", tmp_path / "talk.vtt", "--log", log)
    (line,), cues = read_jsonl(log), webvtt.read(str(tmp_path / "talk.vtt"))
    assert errors(line["transcript"], *TWO) < 0.3
    # Whether Whisper begins with a capital depends on the CPU's rounding.
    assert "junger Mann" in line["prediction"] and cues[0].text.split()[0] in ("Er", "er")
    assert 500 < line["delays"][0] < 2900  # before the first sentence has been spoken
    assert all(late > ideal for ideal, late in zip(line["delays"], line["elapsed"], strict=True))
    times = [f"- {{wav: talk.wav, offset: {start}, duration: 3.2}}" for start in (0, 4.5)]
    files = write_lines(tmp_path / "de", GERMAN), write_lines(tmp_path / "talk.yaml", times)
    capsys.readouterr()
    simulwait("score --json --log", log, "--reference", files[0], "--segments", files[1])
    scores = json.loads(capsys.readouterr().out)
    assert scores["chrf"] > 30 and 0 < scores["long_yaal"] < scores["ca_long_yaal"]
    assert "give --segments" in refusal("score --log", log, "--reference", files[0])


def test_raw_samples_on_standard_input_are_heard(subtitle, monkeypatch, capsys):
    doubled = pcm(speech("0880").repeat(2))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(doubled)))
    subtitle("- --sample-rate 32000")
    assert "junger Mann" in capsys.readouterr().out


@pytest.mark.parametrize("kind", ["silence", "noise", "hum", "music"])
def test_a_minute_without_speech_gives_no_cue(subtitle, tmp_path, kind):
    time, rng = numpy.arange(60 * RATE) / RATE, numpy.random.default_rng(0)
    pitch = 220 * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12], 180).repeat(len(time) // 180 + 1) / 12)
    phase = 2 * numpy.pi * pitch[: len(time)].cumsum() / RATE
    sounds = {
        "silence": silence(60),
        "noise": rng.normal(0, 0.2, len(time)) * (1 + numpy.sin(time)),
        "hum": 0.3 * numpy.sign(numpy.sin(2 * numpy.pi * 50 * time)),
        "music": sum(numpy.sin(n * phase) / n for n in (1, 2, 3, 4)) * (1 - 3 * time % 1) / 3,
    }
    subtitle(write_wav(tmp_path / "a.wav", sounds[kind]), "--output", tmp_path / "a.vtt")
    assert "-->" not in (tmp_path / "a.vtt").read_text()


@pytest.mark.parametrize(("seconds", "kept"), [(0.3, "you thank you thank you"), (0.01, "you")])
def test_a_speaker_may_repeat_a_phrase_but_a_loop_is_dropped(seconds, kept):
    ends = [0.3, *(0.6 + n * seconds for n in range(5))]
    timed = zip(["Thank", "you", "thank", "you", "thank", "you"], [0, *ends], ends, strict=False)
    first, *rest = (Said(f" {text}", [0], start, end, 0.9) for text, start, end in timed)
    assert "".join(word.text for word in believed([first], rest, 0)).strip() == kept


def test_a_loop_is_dropped_from_its_second_copy_though_it_begins_slowly():
    ends = [0.3, 0.6, 0.9, 1.2, 1.21]
    timed = zip(["an", "a", "a", "a", "a"], [0, *ends], ends, strict=False)
    said = [Said(f" {text}", [0], start, end, 0.9) for text, start, end in timed]
    assert believed([], said, 0) == said[:2]


@pytest.mark.parametrize("chunk", [0.64, 30])
@pytest.mark.parametrize("fault", ["stops", "stretches"])
def test_speech_is_kept_where_earlier_words_lead_whisper_astray(
    whisper, t5, monkeypatch, fault, chunk
):
    real = whisper.transcribe

    def misled(sound, before, known, most):
        said, no_speech = real(sound, before, known, most)
        if before or known:
            end = len(sound) / RATE
            said = [word._replace(end=end) for word in said[: fault == "stretches"]]
        return said, no_speech

    monkeypatch.setattr(whisper, "transcribe", misled)
    names = "0880", "0890"
    assert errors(heard(whisper, t5, speech(*names), chunk=chunk).source, *names) < 0.4


def test_a_word_is_not_doubled_when_the_sound_after_it_is_heard_again():
    class Scripted:
        def transcribe(self, sound, before, known, most):
            words = ["in", "Paris", "today"] if len(sound) < 3 * RATE else ["born", "in"]
            return [Said(f" {w}", [0], n / 2, n / 2 + 0.5, 0.9) for n, w in enumerate(words)], 0

    listener = Listener(Scripted())
    listener.feed(speech("0890", pause=0)[: round(3.5 * RATE)])
    listener.close()
    assert [word.text for word in listener.recognise()] == ["born", "in", "Paris", "today"]


def test_nothing_is_heard_early(whisper, t5):
    start = speech("0890")[: 4 * RATE]
    ends = speech("0880"), speech("0930")
    traces = [heard(whisper, t5, numpy.concatenate([start, end])) for end in ends]
    timed = [zip(trace.text.split(), trace.times, strict=True) for trace in traces]
    first, second = ([pair for pair in pairs if pair[1] <= 4] for pairs in timed)
    assert first == second != [] and traces[0].text != traces[1].text


def test_what_cannot_be_heard_is_refused(subtitle, tmp_path):
    talk = write_wav(tmp_path / "a.wav", silence(1))
    with pytest.raises(SystemExit, match="is no Whisper"):
        subtitle(talk, "--asr", T5)
    with pytest.raises(SystemExit, match="--chunk must be"):
        subtitle(talk, "--chunk 0")


def test_simuleval_takes_speech_and_its_log_is_scored_alike(tmp_path, capsys):
    sounds = [write_wav(tmp_path / f"{name}.wav", speech(name, pause=0)) for name in TWO]
    files = write_lines(tmp_path / "source", sounds), write_lines(tmp_path / "target", GERMAN)
    simuleval(T5, *files, tmp_path / "out", CASCADE, "--computation-aware --latency-metrics LAAL")
    header, values = (tmp_path / "out/scores.tsv").read_text().splitlines()
    theirs = dict(zip(header.split("\t"), map(float, values.split("\t")), strict=True))
    simulwait("score --json --log", tmp_path / "out")
    ours = json.loads(capsys.readouterr().out)
    assert "junger Mann" in read_jsonl(tmp_path / "out/instances.log")[0]["prediction"]
    assert (ours["bleu"], ours["ca_laal"]) == pytest.approx(
        (theirs["BLEU"], theirs["LAAL_CA"]), abs=0.01
    )
    assert 0 < ours["laal"] < ours["ca_laal"]


def test_simulstream_runs_the_processor(tmp_path):
    write_wav(tmp_path / "talk.wav", speech(*TWO))
    lines = ["type: simulwait.processor.Processor", "speech_chunk_size: 0.64"]
    config = write_lines(tmp_path / "processor.yaml", [*lines, f"model: {T5}", f"asr: {ASR}"])
    talks, log = write_lines(tmp_path / "talks", ["talk.wav"]), tmp_path / "metrics.jsonl"
    flags = "--speech-processor-config", config, "--wav-list-file", talks, "--metrics-log-file", log
    run("simulstream_inference", *flags, "--src-lang en --tgt-lang de")
    steps = [step["generated_tokens"] for step in read_jsonl(log) if step.get("generated_tokens")]
    assert len(steps) > 2 and "junger Mann" in " ".join(word for step in steps for word in step)
