"""Whisper as a ``Transcriber``: its words, without those that nobody said."""

from collections.abc import Sequence

from simulwait.live.speech.gaps import with_gaps_filled
from simulwait.live.speech.transcriber import TimedWord, Waits, Window, end_of, moved
from simulwait.live.speech.whisper.hallucinations import is_noise, without_loop
from simulwait.live.speech.whisper.model import Whisper
from simulwait.live.speech.whisper.terms import PromptTerms

_TERMS = 120  # tokens of the prompt
_PHRASE = 3  # words in a gap; Whisper may write fewer for a laugh or a cough
_UNCLEAR = 2.0  # the last seconds of a voice that is not clear, which may be noise
_MIN_SPEECH_SECONDS = 0.5  # For a shorter utterance, Whisper would write any term of its prompt.


class WhisperTranscriber:
    """The ``Transcriber`` that runs Whisper. The committed words are forced, and the terms go into
    the prompt."""

    waits = Waits(per_doubt=5.0, if_new=0.25, longest=2.8)

    def __init__(self, whisper: Whisper) -> None:
        self._whisper, self._terms = whisper, PromptTerms()
        self.longest = self.stride = whisper.longest

    def tokens(self, text: str) -> list[int]:
        return self._whisper.tokens(text)

    def listen_for(self, terms: Sequence[str]) -> None:
        self._terms = PromptTerms(terms)

    def transcribe(self, window: Window) -> list[TimedWord]:
        def hear(since: float, until: float) -> list[TimedWord]:
            words = moved(self._trusted_words(window, since, until), since)
            return words if len(words) >= _PHRASE or until == window.seconds else []

        return with_gaps_filled(self._trusted_words(window, 0, window.seconds), window, hear)

    def _trusted_words(self, window: Window, since: float, until: float) -> list[TimedWord]:
        """Whisper's words for the whole window, or for a part of it: its end, or a gap. A part has
        no forced words."""
        whisper, is_gap = self._whisper, until < window.seconds
        is_whole = not (since or is_gap)
        forced = window.committed if is_whole else []
        spoken = max(window.last_clear, until - _UNCLEAR) - since
        sound = window.part(since, until)
        said = whisper.transcribe(sound, self._prompt(window), forced, spoken, is_whole)
        said = without_loop(forced, said)
        is_unclear = is_gap or window.last_clear <= end_of(window.committed)
        return [] if is_unclear and is_noise(said, whisper.stock_phrase) else said

    def _prompt(self, window: Window) -> list[int]:
        if (voice := window.last_voice) and voice[1] - voice[0] < _MIN_SPEECH_SECONDS:
            return self._whisper.example
        terms = self._terms.prompt("".join(word.text for word in window.tentative).strip())
        return self._whisper.example + self.tokens(terms)[-_TERMS:]
