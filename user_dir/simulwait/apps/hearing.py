"""The flags for sound, and the recogniser that they name."""

import argparse
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from simulwait.core.errors import InputError, require_extra
from simulwait.core.words import Recogniser
from simulwait.speech import DEFAULT_CHUNK

if TYPE_CHECKING:
    from simulwait.speech.whisper import Whisper

MODULES = "faster_whisper", "av", "transformers", "babel"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--asr",
        metavar="WHISPER",
        help="a Hugging Face name or folder (default: openai/whisper-base; on a GPU, "
        "openai/whisper-large-v3-turbo)",
    )
    parser.add_argument(
        "--chunk",
        type=float,
        default=DEFAULT_CHUNK,
        metavar="SECONDS",
        help="of sound, from one recognition to the next (default: %(default)s)",
    )


def require_speech() -> None:
    require_extra("speech", "sound", *MODULES)


class RecogniserOptions:
    """Makes the recognisers that the flags name. They share a Whisper, loaded on first use."""

    def __init__(self, args: argparse.Namespace) -> None:
        if not 0.1 <= args.chunk <= 10:
            raise InputError(f"--chunk must be from 0.1 to 10 seconds, not {args.chunk}")
        self._args, self._lock = args, Lock()
        self._whisper: Callable[[str | None], Whisper] = cache(self._load)

    def _load(self, language: str | None) -> "Whisper":
        require_speech()
        from simulwait.models.loading import find_device
        from simulwait.speech.whisper import Whisper

        given = vars(self._args)
        device = find_device(given.get("device", "cpu"))
        return Whisper(self._args.asr, language, device, given.get("threads"))

    def recogniser(self, language: str | None) -> Recogniser:
        with self._lock:
            whisper = self._whisper(language)
        from simulwait.speech.listener import Listener

        return Listener(whisper, self._args.chunk)
