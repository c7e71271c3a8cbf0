"""The real whisper-tiny, Parakeet and T5-small, from sound to captions.

Which words Whisper gets wrong depends on the CPU's rounding. So no test here needs a certain word.
The front ends are tested with scripted models, in test_front_ends.py.
"""

import numpy
import pytest
from sacrebleu import sentence_chrf
from wav2vec2 import Wav2Vec2

import simulwait as package
from changes import ASR, T5, changed, weights, whisper_precision
from helpers import read_jsonl, shared_data, simulwait, write_lines
from scripted_room import open_room
from scripted_whisper import spoken
from simulwait import InputError
from simulwait.core.events import SentenceEnd, Text
from simulwait.live.speech import loading
from simulwait.live.speech.audio import in_blocks, read_audio
from simulwait.live.speech.language import detect_language
from simulwait.live.speech.streaming import StreamingRecogniser
from simulwait.live.speech.whisper.engines.engine import Decoded
from simulwait.live.speech.whisper.model import Whisper
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from simulwait.live.talk.assembly import Output, SoundOptions, TalkOptions, assemble
from simulwait.live.talk.talk import Talk
from simulwait.pretrained.hub import open_files
from sounds import MOST_ERRORS, RATE, errors, silence, speech, write_wav

pytestmark = pytest.mark.real_model

GERMAN = (
    "Er war kein übel gesinnter junger Mann. "
    "Er hätte sogar selbst liebenswürdig gemacht werden können."
)
TWO = "0880", "0930"


@pytest.fixture(scope="module")
def model():
    with whisper_precision():
        return loading.load_whisper(open_files(ASR))


@pytest.fixture
def loaded_once(model, monkeypatch):
    monkeypatch.setattr(loading, "load_whisper", lambda *unused: model)


@pytest.fixture(scope="module")
def t5():
    return package.load(T5, source_lang="en", target_lang="de", weights=weights())


@pytest.fixture
def subtitle(t5, loaded_once, monkeypatch):
    monkeypatch.setattr(package, "load", lambda *name, **options: t5)
    return lambda *parts: simulwait("subtitle --asr", ASR, "--input", *parts)


def inputs_of(recogniser, sound):
    talk = Talk([], recogniser)
    return [*talk.inputs_from(in_blocks([sound])), *talk.flush()]


def transcript(recogniser, sound):
    events = Talk([spoken("en")]).run(inputs_of(recogniser, sound))
    return " ".join(event.text for event in events if isinstance(event, SentenceEnd))


def timed(events, language):
    return [(e.text, e.time) for e in events if isinstance(e, Text) and e.language == language]


def is_translated(text):
    """The English itself has a chrF of 14 against this German."""
    return sentence_chrf(text, [GERMAN]).score > 25


@pytest.mark.parametrize("flags", ["", "--lag inf"])
def test_a_recording_is_recognised_and_translated(subtitle, tmp_path, flags):
    subtitle(write_wav(tmp_path / "talk.wav", speech(*TWO)), flags, "--log", tmp_path / "log")
    (line,) = read_jsonl(tmp_path / "log")
    assert errors(line["transcript"], *TWO) < MOST_ERRORS and is_translated(line["prediction"])
    assert flags or 500 < line["delays"][0] < 4500  # before the second sentence begins


def test_a_room_runs_the_real_models_in_its_threads(model, t5, tmp_path):
    def recogniser():
        return StreamingRecogniser(WhisperTranscriber(Whisper(model, "en")))

    with open_room(tmp_path, {"de": t5}, recogniser) as room:
        room.connect("file")
        for block in in_blocks([speech(*TWO)]):
            room.hear(block)
            assert room.wait(600)
        room.end_source()
        assert room.wait(600)
        english, german = (room.transcripts[code].as_text() for code in ("en", "de"))
    assert errors(english, *TWO) < MOST_ERRORS and is_translated(german)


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
    subtitle(write_wav(tmp_path / "a.wav", changed(sounds[kind])), "--output", tmp_path / "a.vtt")
    assert "-->" not in (tmp_path / "a.vtt").read_text()


@pytest.mark.parametrize("name", ["applause.opus", "typing.opus", "music-jazz.ogg"])
def test_real_noise_gives_no_word(model, name):
    sound = numpy.concatenate(list(read_audio(shared_data("speech") / "noise" / name)))
    assert (
        transcript(StreamingRecogniser(WhisperTranscriber(Whisper(model, "en"))), changed(sound))
        == ""
    )


def test_a_second_recogniser_needs_only_the_protocol(t5):
    hearing = SoundOptions(lambda language, is_live: Wav2Vec2(), "stepped")
    talk = assemble(TalkOptions([Output("en"), Output.of(t5)], sound=hearing))
    sound = in_blocks([silence(2), speech("0880", pause=4)])
    events = [event for block in sound for event in talk.hear(block)]
    ends = [event for event in events if isinstance(event, SentenceEnd)]
    german, english = sorted(ends, key=lambda event: event.language)
    assert errors(english.text, "0880") < MOST_ERRORS
    assert german.text and german.trace.source == english.text
    assert english.trace.span == pytest.approx((2.2, 4.8), abs=0.3)


def test_the_default_recogniser_for_english_is_the_real_parakeet(t5, capsys):
    events = list(package.listen(speech(*TWO), t5, threads=1))
    english, german = ("".join(text for text, _ in timed(events, code)) for code in ("en", "de"))
    assert errors(english.replace(".", " "), *TWO) < MOST_ERRORS / 2 and is_translated(german)
    assert timed(events, "en")[0][1] < 3 and loading.PARAKEET in capsys.readouterr().err


def test_nothing_is_heard_early(model):
    start, found = speech("0890")[: 3 * RATE], []
    for end in "0880", "0930":
        sound = numpy.concatenate([start, speech(end)[:RATE]])
        inputs = inputs_of(StreamingRecogniser(WhisperTranscriber(Whisper(model, "en"))), sound)
        found.append(timed(Talk([spoken("en")]).run(inputs), "en"))
    first, second = ([pair for pair in pairs if pair[1] <= 3] for pairs in found)
    assert first == second != [] and found[0] != found[1]


def test_the_language_is_detected_and_the_sound_is_given_back_whole(model):
    sound = numpy.concatenate([silence(5), speech("0880")])
    language, again = detect_language(model.likeliest_language, in_blocks([sound]))
    again = numpy.concatenate(list(again))
    assert language == "en" and numpy.array_equal(again, sound)


def test_a_recording_that_need_not_be_live_is_heard_in_one_window(model, monkeypatch):
    windows, real = [], Whisper._encode_window
    monkeypatch.setattr(Whisper, "_encode_window", lambda *given: windows.append(1) or real(*given))
    recogniser = StreamingRecogniser(WhisperTranscriber(Whisper(model, "en")), is_live=False)
    words = [word for block in in_blocks([speech(*TWO)]) for word in recogniser.push(block)]
    assert not words and recogniser.flush() and len(windows) == 1


def test_the_glossary_goes_into_whispers_prompt(subtitle, monkeypatch, tmp_path, model):
    def transcribe(whisper, sound, prompt, known, spoken=0, is_window=True):
        if is_window:  # Where the voice is not clear, Whisper is also asked what silence gives.
            prompts.append(prompt)
        return []

    prompts = []
    monkeypatch.setattr(Whisper, "transcribe", transcribe)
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
