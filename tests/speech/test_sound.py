"""From sound to captions, with whisper-tiny and T5-small."""

import io
import json
import sys
from types import SimpleNamespace

import numpy
import pysubs2
import pytest
from wav2vec2 import Wav2Vec2

import simulwait as package
from helpers import read_jsonl, refusal, run, shared_data, simuleval, simulwait, write_lines
from simulwait import InputError
from simulwait.cli import options
from simulwait.core.events import SentenceEnd, Text
from simulwait.live.speech import loading
from simulwait.live.speech.audio import in_blocks, read_audio
from simulwait.live.speech.engines.engine import Decoded
from simulwait.live.speech.streaming import StreamingWhisper
from simulwait.live.speech.whisper import Whisper
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.talk import Talk
from sounds import ASR, CASCADE, RATE, T5, errors, pcm, silence, speech, write_wav

GERMAN = [
    "Er war kein übel gesinnter junger Mann.",
    "Er hätte sogar selbst liebenswürdig gemacht werden können.",
]
TWO = "0880", "0930"


@pytest.fixture(scope="module")
def model():
    return loading.load_whisper(ASR)


@pytest.fixture
def loaded_once(model, monkeypatch):
    real = loading.load_whisper
    monkeypatch.setattr(loading, "load_whisper", lambda n, *rest: model if n == ASR else real(n))


@pytest.fixture(scope="module")
def t5():
    return package.load(T5, source_lang="en", target_lang="de")


@pytest.fixture
def subtitle(t5, loaded_once, monkeypatch):
    monkeypatch.setattr(options, "load_translator", lambda args: t5)
    return lambda *parts: simulwait("subtitle", CASCADE, "--input", *parts)


def inputs_of(recogniser, sound):
    talk = Talk([], recogniser)
    return [item for block in in_blocks([sound]) for item in talk.listen(block)] + talk.flush()


def transcript(recogniser, sound):
    events = Talk([Channel.spoken("en")]).run(inputs_of(recogniser, sound))
    return " ".join(event.text for event in events if isinstance(event, SentenceEnd))


def timed(events, language):
    return [(e.text, e.time) for e in events if isinstance(e, Text) and e.language == language]


def test_a_recording_becomes_captions_and_a_log_that_is_scored(subtitle, tmp_path, capsys):
    talk, log = write_wav(tmp_path / "talk.wav", speech(*TWO)), tmp_path / "log.jsonl"
    subtitle(talk, "--output", tmp_path / "talk.vtt", "--log", log)
    (line,), cues = read_jsonl(log), pysubs2.load(str(tmp_path / "talk.vtt"))
    assert errors(line["transcript"], *TWO) < 0.3
    # Whether Whisper begins with a capital depends on the CPU's rounding.
    assert "junger Mann" in line["prediction"] and cues[0].plaintext.split()[0] in ("Er", "er")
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
def test_sound_without_speech_gives_no_cue(subtitle, tmp_path, kind):
    time, rng = numpy.arange(20 * RATE) / RATE, numpy.random.default_rng(0)
    pitch = 220 * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12], 60).repeat(len(time) // 60 + 1) / 12)
    phase = 2 * numpy.pi * pitch[: len(time)].cumsum() / RATE
    sounds = {
        "silence": silence(20),
        "noise": rng.normal(0, 0.2, len(time)) * (1 + numpy.sin(time)),
        "hum": 0.3 * numpy.sign(numpy.sin(2 * numpy.pi * 50 * time)),
        "music": sum(numpy.sin(n * phase) / n for n in (1, 2, 3, 4)) * (1 - 3 * time % 1) / 3,
    }
    subtitle(write_wav(tmp_path / "a.wav", sounds[kind]), "--output", tmp_path / "a.vtt")
    assert "-->" not in (tmp_path / "a.vtt").read_text()


@pytest.mark.parametrize("name", ["applause.opus", "typing.opus", "music-jazz.ogg"])
def test_real_noise_gives_no_word(model, name):
    sound = numpy.concatenate(list(read_audio(shared_data("speech") / "noise" / name)))
    assert transcript(StreamingWhisper(Whisper(model, "en")), sound) == ""


def test_one_recognition_feeds_german_and_french_as_each_alone(model, t5, loaded_once):
    french, sound = package.load(T5, source_lang="en", target_lang="fr"), speech("0880")
    together = list(package.listen(sound, t5, french, asr=ASR, lag=2))
    assert "young man" in "".join(text for text, _ in timed(together, "en"))
    for language, translator in ("de", t5), ("fr", french):
        alone = package.listen(sound, translator, asr=ASR, lag=2)
        assert timed(together, language) == timed(alone, language) != []


def test_a_second_recogniser_needs_only_the_protocol(t5):
    talk = Talk([Channel.spoken("en"), Channel.translated(t5)], Wav2Vec2())
    sound = in_blocks([silence(2), speech("0880", pause=4)])
    events = [event for block in sound for event in talk.hear(block)]
    ends = [event for event in events if isinstance(event, SentenceEnd)]
    german, english = sorted(ends, key=lambda event: event.language)
    assert errors(english.text, "0880") < 0.3 and "Mann" in german.text
    assert english.trace.span == pytest.approx((2.2, 4.8), abs=0.3)


def test_nothing_is_heard_early(model):
    start, found = speech("0890")[: 3 * RATE], []
    for end in "0880", "0930":
        sound = numpy.concatenate([start, speech(end)[:RATE]])
        inputs = inputs_of(StreamingWhisper(Whisper(model, "en")), sound)
        found.append(timed(Talk([Channel.spoken("en")]).run(inputs), "en"))
    first, second = ([pair for pair in pairs if pair[1] <= 3] for pairs in found)
    assert first == second != [] and found[0] != found[1]


def test_the_language_is_detected_and_equal_languages_caption_the_speech(
    loaded_once, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(options, "load_translator", None)
    talk = write_wav(tmp_path / "a.wav", numpy.concatenate([silence(5), speech("0880")]))
    flags = "--target-lang en-GB --cues sentence --output", tmp_path / "a.srt"
    simulwait("subtitle --asr", ASR, "--input", talk, *flags)
    assert "seems to be English (--source-lang en)" in capsys.readouterr().err
    (cue,) = pysubs2.load(str(tmp_path / "a.srt"))
    assert errors(cue.plaintext, "0880") < 0.4 and 4800 < cue.start < 5600


def test_a_file_at_an_infinite_lag_is_recognised_offline(subtitle, monkeypatch, tmp_path):
    calls, real = [], Whisper.transcribe
    monkeypatch.setattr(Whisper, "transcribe", lambda *given: calls.append(given) or real(*given))
    log = tmp_path / "log.jsonl"
    subtitle(write_wav(tmp_path / "a.wav", speech(*TWO)), "--lag inf --log", log)
    assert errors(read_jsonl(log)[0]["transcript"], *TWO) < 0.3
    assert len(calls) == 1


def test_the_glossary_goes_to_whisper(subtitle, monkeypatch, tmp_path, model):
    prompts = []
    monkeypatch.setattr(Whisper, "transcribe", lambda *given: prompts.append(given[2]) or [])
    terms = write_lines(tmp_path / "terms.tsv", ["Dashwood", "estate\tAnwesen"])
    subtitle(write_wav(tmp_path / "a.wav", speech("0880")), "--glossary", terms)
    assert model.tokenizer.decode(prompts[0]) == " Dashwood, estate."


@pytest.mark.parametrize(
    ("language", "written", "words"),
    [
        ("en", " ...gathered to ...review …", [" gathered", " to", " review"]),
        ("en", " at 3.5 p.m., well...no", [" at", " 3.5", " p.m.,", " well no"]),
        ("en", "...gathered", [" gathered"]),
        ("zh", "好，好。", ["好，", "好。"]),
        ("te", " నమస్కారం" * 3, [" నమస్కారం"] * 3),  # over 60 tokens in two seconds
    ],
)
def test_whispers_tokens_become_whole_words(model, monkeypatch, language, written, words):
    whisper = Whisper(model, language)

    def decode(encoded, request):
        tokens = whisper.tokens(written)[: request.most]
        return Decoded(tokens, [1.0] * len(tokens), list(range(len(tokens) + 1)))

    monkeypatch.setattr(model.engine, "decode", decode)
    assert [word.text for word in whisper.transcribe(silence(2), [], [])] == words


def test_chinese_is_kept_in_its_script(model):
    simplified, traditional = (Whisper(model, tag)._suppressed for tag in ("zh", "zh-Hant"))
    (this,), (that,), (both,) = (
        model.tokenizer.encode(c, add_special_tokens=False).ids for c in "这這我"
    )
    assert that in simplified and this in traditional
    assert not {this, both} & {*simplified} and not {that, both} & {*traditional}


def test_a_language_that_this_whisper_lacks_is_refused(model):
    with pytest.raises(InputError, match="does not recognise Cantonese"):
        Whisper(model, "yue")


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


def test_the_processors_strings_join_into_the_text(t5, loaded_once, monkeypatch):
    from simulwait.processor import Processor

    monkeypatch.setattr(options, "load_translator", lambda args: t5)
    processor = Processor(SimpleNamespace(speech_chunk_size=2, asr=ASR))
    parts = [*map(processor.process_chunk, numpy.array_split(speech(*TWO), 5))]
    parts.append(processor.end_of_stream())
    tokens = [token for part in parts for token in part.new_tokens]
    assert "".join(part.new_string for part in parts) == t5.readable(" ".join(tokens))
    assert sum(bool(part.new_tokens) for part in parts) > 1
