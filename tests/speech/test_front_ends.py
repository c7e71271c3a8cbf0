"""Sound through `subtitle`, ``listen``, SimulEval and simulstream, with scripted models."""

import io
import json
import sys
from types import SimpleNamespace

import numpy
import pysubs2
import pytest

import simulwait as package
from helpers import ROOT, read_jsonl, refusal, run, simuleval, simulwait, write_lines
from scripted_models import PAIR, scripted_models
from scripted_room import ToneRecogniser, tones, words
from simulwait import InputError
from simulwait.core.events import Text
from simulwait.live.speech.recognisers import Recognisers
from simulwait.live.talk import assembly
from sounds import pcm, silence, write_wav

SENTENCES = range(4), range(4, 8)  # Each takes two seconds.
TALK = numpy.concatenate([tones(SENTENCES[0]), silence(1.5), tones(SENTENCES[1]), silence(1.5)])
GERMAN = [" ".join(words(numbers, "de")) for numbers in SENTENCES]


@pytest.fixture
def recognisers():
    with scripted_models() as made:
        yield made


@pytest.fixture
def talk(recognisers, tmp_path):
    return write_wav(tmp_path / "talk.wav", TALK)


def timed(events, language):
    return [(e.text, e.time) for e in events if isinstance(e, Text) and e.language == language]


def test_a_recording_becomes_captions_and_a_log_that_is_scored(talk, tmp_path, capsys):
    log = tmp_path / "log.jsonl"
    simulwait("subtitle", PAIR, "--input", talk, "--output", tmp_path / "talk.vtt", "--log", log)
    (line,), cues = read_jsonl(log), pysubs2.load(str(tmp_path / "talk.vtt"))
    assert line["transcript"].split() == words(range(8))
    assert line["prediction"] == " ".join(GERMAN) and cues[0].plaintext == "de:w0"
    assert 1000 < line["delays"][0] < 1200  # Wait-2 writes once the second word has been heard.
    assert all(late >= ideal for ideal, late in zip(line["delays"], line["elapsed"], strict=True))
    times = [f"- {{wav: talk.wav, offset: {start}, duration: 2}}" for start in (0, 3.5)]
    files = write_lines(tmp_path / "de", GERMAN), write_lines(tmp_path / "talk.yaml", times)
    capsys.readouterr()
    simulwait("score --json --log", log, "--reference", files[0], "--segments", files[1])
    scores = json.loads(capsys.readouterr().out)
    assert scores["chrf"] == 100 and 0 < scores["long_yaal"] <= scores["ca_long_yaal"]
    assert "give --segments" in refusal("score --log", log, "--reference", files[0])


def test_a_slow_machine_gives_a_file_the_same_ideal_times(talk, tmp_path, monkeypatch):
    logs = tmp_path / "quick.jsonl", tmp_path / "slow.jsonl"
    for log, step in zip(logs, (0, 10), strict=True):
        clock = iter(step * n for n in range(10**6)).__next__
        monkeypatch.setattr(assembly.assemble, "__defaults__", (0.0, clock))
        simulwait("subtitle", PAIR, "--input", talk, "--log", log)
    (quick,), (slow,) = map(read_jsonl, logs)
    assert quick["delays"] == slow["delays"] == quick["elapsed"] < slow["elapsed"]


@pytest.mark.parametrize(
    ("arrival", "step", "warnings"),
    [("live", 0.01, 0), ("live", 3, 1), ("queued", 3, 1), ("recorded", 3, 0)],
)
def test_a_machine_that_is_too_slow_for_live_sound_is_told_once(arrival, step, warnings, caplog):
    hearing = assembly.SoundOptions(lambda language, is_live: ToneRecogniser(), arrival)
    clock = iter(step * n for n in range(10**6)).__next__
    talk = assembly.assemble(assembly.TalkOptions(sound=hearing, source_lang="en"), clock=clock)
    list(talk.inputs_from([silence(1)] * 70))
    assert caplog.text.count("--asr openai/whisper-tiny") == warnings


def test_listen_takes_a_recogniser_of_the_users_own():
    events = package.listen(TALK, source_lang="en", asr=(own := ToneRecogniser()), terms=["Ada"])
    assert [text.strip() for text, _ in timed(events, "en")] == words(range(8))
    assert list(own.terms) == ["Ada"]


def test_raw_samples_on_standard_input_are_heard(recognisers, monkeypatch, capsys):
    doubled = pcm(tones(SENTENCES[0]).repeat(2))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(doubled)))
    simulwait("subtitle", PAIR, "--input - --sample-rate 32000")
    assert capsys.readouterr().out.splitlines()[0] == GERMAN[0]


def test_one_recognition_feeds_german_and_french_as_each_alone(recognisers):
    translators = {code: package.load(target_lang=code) for code in ("de", "fr")}
    together = list(package.listen(TALK, *translators.values(), lag=2))
    assert len(recognisers) == 1
    for code in "en", "de", "fr":
        assert [text.strip() for text, _ in timed(together, code)] == words(range(8), code)
    for code, translator in translators.items():
        assert timed(together, code) == timed(package.listen(TALK, translator, lag=2), code)


def test_a_detected_language_that_is_the_target_is_captioned(talk, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(Recognisers, "detect_language", lambda self, sound: ("en", sound))
    flags = "--target-lang en-GB --cues sentence --output", tmp_path / "a.srt"
    simulwait("subtitle --input", talk, *flags)
    assert "seems to be English (--source-lang en)" in capsys.readouterr().err
    first, second = pysubs2.load(str(tmp_path / "a.srt"))
    assert (first.start, second.start, second.plaintext.split()) == (0, 3500, words(SENTENCES[1]))


def test_a_file_at_an_infinite_lag_is_recognised_offline(talk, recognisers, tmp_path):
    simulwait("subtitle", PAIR, "--input", talk, "--lag inf --log", tmp_path / "log")
    assert read_jsonl(tmp_path / "log")[0]["delays"] == [2000] * 4 + [5500] * 4
    for sound in TALK, [TALK]:
        list(package.listen(sound, package.load(), lag=float("inf")))
    assert [recogniser.is_live for recogniser in recognisers] == [False, False, True]


def test_the_recogniser_gets_the_glossary_in_each_front_end(talk, recognisers, tmp_path):
    from simulwait.processor import Processor

    terms = write_lines(tmp_path / "terms.tsv", ["Dashwood", "estate\tAnwesen"])
    for language in "de", "en":
        simulwait(
            "subtitle --source-lang en --target-lang",
            language,
            "--input",
            talk,
            "--glossary",
            terms,
        )
    Processor(SimpleNamespace(speech_chunk_size=1, glossary=terms)).end_of_stream()
    translator = package.load(glossary=terms)
    list(package.listen(talk, translator))
    assert all(recogniser.terms == ["Dashwood", "estate"] for recogniser in recognisers)
    translator.add_term("Norland")
    list(package.listen(talk, translator, terms=["Elinor", "estate"]))
    assert recognisers[-1].terms == ["Dashwood", "estate", "Norland", "Elinor"]


def test_listen_refuses_a_wrong_option_before_it_makes_a_recogniser(recognisers):
    with pytest.raises(InputError, match="--lag must be at least 1"):
        package.listen(TALK, package.load(), lag=0)
    with pytest.raises(InputError, match="--chunk must be"):
        package.listen(TALK, package.load(), chunk=0)
    assert not recognisers


def test_simuleval_takes_speech_and_its_log_is_scored_alike(tmp_path, capsys):
    sounds = [write_wav(tmp_path / f"{n[0]}.wav", tones(n)) for n in SENTENCES]
    files = write_lines(tmp_path / "source", sounds), write_lines(tmp_path / "target", GERMAN)
    flags = "--agent-class scripted_scorers.Agent --computation-aware --latency-metrics LAAL"
    simuleval("scripted", *files, tmp_path / "out", PAIR, flags)
    header, values = (tmp_path / "out/scores.tsv").read_text().splitlines()
    theirs = dict(zip(header.split("\t"), map(float, values.split("\t")), strict=True))
    simulwait("score --json --log", tmp_path / "out")
    ours = json.loads(capsys.readouterr().out)
    assert [line["prediction"] for line in read_jsonl(tmp_path / "out/instances.log")] == GERMAN
    assert (ours["bleu"], ours["ca_laal"]) == pytest.approx(
        (theirs["BLEU"], theirs["LAAL_CA"]), abs=0.01
    )
    assert 0 < ours["laal"] < ours["ca_laal"]


def test_simulstream_runs_the_processor(tmp_path):
    write_wav(tmp_path / "talk.wav", TALK)
    lines = ["type: scripted_scorers.Processor", "speech_chunk_size: 0.64"]
    config = write_lines(tmp_path / "processor.yaml", lines)
    talks, log = write_lines(tmp_path / "talks", ["talk.wav"]), tmp_path / "metrics.jsonl"
    flags = "--speech-processor-config", config, "--wav-list-file", talks, "--metrics-log-file", log
    path = {"PYTHONPATH": str(ROOT / "tests")}
    run("simulstream_inference", *flags, "--src-lang en --tgt-lang fr", env=path)
    steps = [step["generated_tokens"] for step in read_jsonl(log) if step.get("generated_tokens")]
    assert len(steps) > 2 and [word for step in steps for word in step] == words(range(8), "fr")


def test_the_processors_strings_join_into_the_text(recognisers):
    from simulwait.processor import Processor

    processor = Processor(SimpleNamespace(speech_chunk_size=2))
    parts = [*map(processor.process_chunk, numpy.array_split(TALK, 5)), processor.end_of_stream()]
    assert [token for part in parts for token in part.new_tokens] == words(range(8), "de")
    assert "".join(part.new_string for part in parts) == " ".join(GERMAN)
    assert sum(bool(part.new_tokens) for part in parts) > 1
