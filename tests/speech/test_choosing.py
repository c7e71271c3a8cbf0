"""Which model recognises a language, and what the user is told."""

from types import SimpleNamespace

import pytest

from scripted_whisper import Scripted
from simulwait.live.speech import loading
from simulwait.live.speech.loading import PARAKEET, SpeechModel
from simulwait.live.speech.recognisers import Recognisers
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from simulwait.pretrained.download import NotCached

WHISPER = "openai/whisper-base"


@pytest.fixture
def hub(monkeypatch):
    hub = SimpleNamespace(loaded=[], lacking=[], cached=[WHISPER])

    def load(name, device, threads):
        if name in hub.lacking:
            raise NotCached(name)
        hub.loaded.append(name)
        guess = None if name == PARAKEET else lambda sound: ("fr", 1.0)
        return SpeechModel(lambda language: WhisperTranscriber(Scripted("a")), guess)

    monkeypatch.setattr(loading, "load_speech_model", load)
    monkeypatch.setattr(loading, "cached_folder", lambda name, file: name in hub.cached)
    return hub


def test_each_language_gets_its_default_which_is_loaded_and_named_once(hub, capsys):
    recognisers = Recognisers()
    for language in "en-GB", "fr", "ja", "de", "zh":
        recognisers.recogniser(language)
    assert hub.loaded == [PARAKEET, WHISPER]
    assert capsys.readouterr().err.splitlines() == [
        f"simulwait: recognising speech with {PARAKEET} (a download of 2.5 GB)",
        f"simulwait: recognising speech with {WHISPER}",
    ]


def test_a_named_model_is_used_for_every_language(hub, capsys):
    Recognisers(WHISPER).recogniser("en")
    assert hub.loaded == [WHISPER] and not capsys.readouterr().err


def test_without_the_hub_a_downloaded_whisper_stands_in(hub, capsys):
    hub.lacking.append(PARAKEET)
    Recognisers().recogniser("en")
    assert hub.loaded == [WHISPER]
    assert f"with {WHISPER} ({PARAKEET}: not downloaded yet" in capsys.readouterr().err
    with pytest.raises(NotCached):
        Recognisers(PARAKEET).recogniser("en")


@pytest.mark.usefixtures("any_level_is_speech")
@pytest.mark.parametrize("asr", [None, PARAKEET])
def test_whisper_detects_the_language_for_parakeet(hub, asr):
    recognisers = Recognisers(asr)
    language, _ = recognisers.detect_language([Scripted("a b c").sound])
    recognisers.recogniser(language)
    assert language == "fr" and sorted(hub.loaded) == [PARAKEET, WHISPER]
