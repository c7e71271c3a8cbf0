"""What a user chooses about recognition, and the recognisers that follow from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from simulwait.core.errors import InputError, require_extra
from simulwait.core.words import Recogniser, Word
from simulwait.live.speech import DEFAULT_CHUNK

if TYPE_CHECKING:
    from numpy import ndarray

    from simulwait.live.speech.whisper.model import WhisperModel

MODULES = "faster_whisper", "av", "transformers", "babel"


def require_speech() -> None:
    """Refuses to go on without the extra that sound needs."""
    require_extra("speech", "sound", *MODULES)


@runtime_checkable
class LiveRecogniser(Recogniser, Protocol):
    """A recogniser that can go on from an earlier one, and can forget a term.

    Any other recogniser begins afresh after a restart, and listens for a term until the talk ends.
    """

    def resume(self, samples: ndarray, words: Sequence[Word]) -> None:
        """Take a first sound whose ``words`` have been given out before. The first of them may
        begin before the sound does."""

    def remove_terms(self, terms: Iterable[str]) -> None:
        """Stop listening for these terms."""


class Recognisers:
    """The recognisers that a user has named. They share one model, which is loaded on first use.

    ``recogniser`` is a ``RecogniserFactory``.
    """

    def __init__(
        self,
        asr: str | None = None,
        chunk: float = DEFAULT_CHUNK,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        if not 0.1 <= chunk <= 10:
            raise InputError(f"--chunk must be from 0.1 to 10 seconds, not {chunk}")
        self._loading, self._chunk = (asr, device, threads), chunk
        self._lock, self._loaded = Lock(), cache(self._load)

    def _load(self) -> WhisperModel:
        require_speech()
        from simulwait.live.speech.whisper.loading import load_whisper

        return load_whisper(*self._loading)

    def _model(self) -> WhisperModel:
        with self._lock:
            return self._loaded()

    def recogniser(self, language: str, is_live: bool = True) -> Recogniser:
        """A new recogniser for one voice."""
        model = self._model()
        from simulwait.live.speech.streaming import StreamingRecogniser
        from simulwait.live.speech.whisper.model import Whisper
        from simulwait.live.speech.whisper.transcriber import WhisperTranscriber

        return StreamingRecogniser(
            WhisperTranscriber(Whisper(model, language)), self._chunk, is_live
        )

    def detect_language(self, sound: Iterable[ndarray]) -> tuple[str | None, Iterator[ndarray]]:
        """The sound's language, or None without any speech; and the sound again from its start."""
        model = self._model()
        from simulwait.live.speech.whisper.language import detect_language

        return detect_language(model, sound)
