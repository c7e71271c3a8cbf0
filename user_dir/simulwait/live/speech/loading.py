"""Loads a speech model of any kind, by its configuration, and chooses the default one."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from simulwait.core.errors import InputError
from simulwait.core.threads import thread_count
from simulwait.live.speech.language import LanguageGuesser
from simulwait.live.speech.parakeet.model import WEIGHTS, Parakeet
from simulwait.live.speech.parakeet.transcriber import ParakeetTranscriber
from simulwait.live.speech.transcriber import Transcriber
from simulwait.live.speech.whisper.loading import is_converted, load_whisper
from simulwait.live.speech.whisper.model import Whisper
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from simulwait.pretrained.download import cached_folder
from simulwait.pretrained.hub import open_files
from simulwait.text import languages
from simulwait.translation.loading import find_device

PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
_WHISPERS = {"cpu": "openai/whisper-base", "cuda": "openai/whisper-large-v3-turbo"}
_SIZES = {PARAKEET: "2.5 GB", _WHISPERS["cpu"]: "0.3 GB", _WHISPERS["cuda"]: "1.6 GB"}
_PARAKEET_IS_BETTER = {"en", "de", "es", "fr"}  # than whisper-base, as measured in docs/speech.md


class SpeechModel(NamedTuple):
    """A loaded model. It keeps nothing between calls, so recognisers can share it."""

    transcriber: Callable[[str], Transcriber]  # It refuses a language that it does not know.
    guess_language: LanguageGuesser | None = None


def default_model(language: str | None, device: str) -> str:
    """The name of the best model for a language. Without one, it is a model that can detect it."""
    if (kind := find_device(device).type) not in _WHISPERS:
        raise InputError(f"speech is recognised on cpu or cuda, not on {kind}")
    is_better = kind == "cpu" and language and languages.named(language).code in _PARAKEET_IS_BETTER
    return PARAKEET if is_better else _WHISPERS[kind]


def announce(name: str, task: str) -> None:
    """Tells the user which default model does a task, before any download begins."""
    size = "" if cached_folder(name, WEIGHTS) else f" (a download of {_SIZES[name]})"
    print(f"simulwait: {task} with {name}{size}", file=sys.stderr)


def load_speech_model(name: str, device: str = "cpu", threads: int | None = None) -> SpeechModel:
    """Loads a Hugging Face name or a folder. Parakeet runs on the CPU, whatever the device."""
    files = None if is_converted(Path(name)) else open_files(name)
    if files and files.config.model_type == "parakeet_tdt":
        return SpeechModel(partial(ParakeetTranscriber, Parakeet(files, thread_count(threads))))
    if files and files.config.model_type != "whisper":
        raise InputError(
            f"{name}: is no Whisper and no Parakeet TDT; --asr takes one of those, such as "
            f"{_WHISPERS['cpu']} or {PARAKEET}"
        )
    model = load_whisper(files or Path(name), device, threads)
    return SpeechModel(
        lambda language: WhisperTranscriber(Whisper(model, language)), model.likeliest_language
    )
