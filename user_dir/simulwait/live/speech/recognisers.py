"""What a user chooses about recognition, and the recognisers that follow from it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from threading import Lock
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from simulwait.core.errors import InputError, require_extra
from simulwait.core.words import Recogniser, Word
from simulwait.live.speech import DEFAULT_CHUNK

if TYPE_CHECKING:
    from numpy import ndarray

    from simulwait.live.speech.loading import SpeechModel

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
    """The recognisers that a user has named. Each model is loaded on first use, and shared.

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
        self._asr, self._chunk, self._device, self._threads = asr, chunk, device, threads
        self._lock = Lock()
        self._models: dict[str, SpeechModel] = {}

    def _named(self, name: str) -> SpeechModel:
        from simulwait.live.speech.loading import load_speech_model

        if name not in self._models:
            self._models[name] = load_speech_model(name, self._device, self._threads)
        return self._models[name]

    def _default(self, language: str | None) -> SpeechModel:
        """Where Parakeet cannot be had, an earlier download of Whisper may still be there."""
        from simulwait.live.speech.loading import announce, default_model
        from simulwait.pretrained.download import NotCached, NotOnHub

        name, whisper = default_model(language, self._device), default_model(None, self._device)
        if name not in self._models:
            announce(name, "recognising speech" if language else "detecting the language")
        try:
            return self._named(name)
        except (NotCached, NotOnHub) as error:
            if name == whisper:
                raise
            self._models[name] = self._named(whisper)
            print(f"simulwait: recognising speech with {whisper} ({error})", file=sys.stderr)
            return self._models[name]

    def recogniser(self, language: str, is_live: bool = True) -> Recogniser:
        """A new recogniser for one voice."""
        require_speech()
        from simulwait.live.speech.streaming import StreamingRecogniser

        with self._lock:
            model = self._named(self._asr) if self._asr else self._default(language)
        return StreamingRecogniser(model.transcriber(language), self._chunk, is_live)

    def detect_language(self, sound: Iterable[ndarray]) -> tuple[str | None, Iterator[ndarray]]:
        """The sound's language, or None without any speech; and the sound again from its start.
        Parakeet does not name a language, so the default Whisper does that for it."""
        require_speech()
        from simulwait.live.speech.language import detect_language

        with self._lock:
            guess = self._named(self._asr).guess_language if self._asr else None
            guess = guess or self._default(None).guess_language
        assert guess
        return detect_language(guess, sound)
