"""Whisper as a ``Recogniser``: sound goes in, and each word comes out once, when it is safe."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy
from numpy import ndarray

from simulwait.core.words import UNSPACED, Word
from simulwait.live.speech import DEFAULT_CHUNK, RATE
from simulwait.live.speech.hallucinations import SURE, is_noise, plain, without_echo, without_loop
from simulwait.live.speech.skips import Window, with_end, with_gaps_filled
from simulwait.live.speech.terms import PromptTerms
from simulwait.live.speech.voice import VoiceDetector
from simulwait.live.speech.whisper import TimedWord, Whisper, end_of, is_continuation
from simulwait.text.marks import FINAL_MARKS

# The seconds of sound that must follow a word grow with Whisper's doubt of it, and fall with the
# recognitions that agree on it.
_PER_DOUBT, _AFTER_NEW, _LONGEST_WAIT = 5.0, 0.25, 2.8
_LONG_SILENCE = 1.3  # seconds after which the last word is committed, with its mark
# Committed speech is heard again. When the window is within so many seconds of the longest, it is
# cut to a share of that. A fresh start keeps only a few seconds.
_ROOM, _KEPT_SHARE, _LEAST_KEPT = 3.0, 0.6, 2.0
# Whisper imitates the forced words. After so many seconds without a mark, it would write no more.
_UNPUNCTUATED = 12.0
_TERMS = 120  # tokens of the prompt
_WORDLESS = 5.0  # seconds of a voice without words, which are not waited out
_UNCLEAR = 2.0  # the last seconds of a voice that is not clear, which may be noise
_MIN_SPEECH_SECONDS = 0.5  # For a shorter utterance, Whisper would write any term of its prompt.
_LEAST_VOICE = 0.15  # seconds, to be worth a call


class StreamingWhisper:
    """The ``LiveRecogniser`` that runs Whisper.

    Whisper hears a window of the speech: some committed words, which are forced, and all after
    them. The window runs on across pauses. With ``is_live=False``, it waits for full windows.
    """

    def __init__(
        self, whisper: Whisper, chunk: float = DEFAULT_CHUNK, is_live: bool = True
    ) -> None:
        self._whisper, self._detector, self._is_live = whisper, VoiceDetector(), is_live
        self._chunk = chunk if is_live else whisper.longest
        self._window = [numpy.zeros(0, numpy.float32)]
        self._start = 0.0  # of the window, in the detector's kept sound
        self._unheard = 0  # samples since the last recognition
        self._voiced = 0.0  # the detector's count when all the speech had been committed
        self._known: list[TimedWord] = []  # committed words in the window
        self._tentative: list[TimedWord] = []
        self._terms = PromptTerms()
        self._has_ended = False  # whether a final mark was committed that is not forced

    @property
    def tentative(self) -> str:
        return "".join(word.text for word in self._tentative).strip()

    @property
    def is_speaking(self) -> bool:
        return self._detector.is_speaking or self._detector.voiced > self._voiced

    def add_terms(self, terms: Iterable[str]) -> None:
        self._terms = PromptTerms([*self._terms.all, *terms])

    def remove_terms(self, terms: Iterable[str]) -> None:
        removed = set(terms)
        self._terms = PromptTerms(term for term in self._terms.all if term not in removed)

    def resume(self, samples: ndarray, words: Sequence[Word]) -> None:
        """The words are forced, so their text tells Whisper where to go on. Their times could not,
        because a word's end may be wrong by a whole word."""
        detector = self._detector
        self._window += detector.push(samples)
        for word in words:
            text = word.text if word.joins or UNSPACED.match(word.text) else f" {word.text}"
            start, end = (detector.in_kept_sound(time or 0) for time in (word.start, word.end))
            if word.joins and self._known:
                last = self._known.pop()
                text, start = last.text + text, last.start
            self._known.append(TimedWord(text, self._whisper.tokens(text), start, end, 1.0))
        if len(self._known) > 1 and (words[0].start or 0) < 0:
            self._cut(self._known[0].end, 1)
        if detector.silence >= _LONG_SILENCE:
            self._voiced = detector.voiced
            if self._known:
                self._withdraw_mark()

    def push(self, samples: ndarray) -> list[Word]:
        detector = self._detector
        self._window += (frames := detector.push(samples))
        self._unheard += sum(map(len, frames))
        if self._is_live and detector.silence >= _LONG_SILENCE:
            return self.flush()
        has_paused = self._is_live and self._unheard and not detector.is_speaking
        return self._recognise(False) if has_paused or self._unheard >= self._chunk * RATE else []

    def flush(self) -> list[Word]:
        if self._detector.voiced == self._voiced:
            return []
        words = self._recognise(is_final=True) + self._commit(len(self._tentative))
        self._voiced = self._detector.voiced
        if not words:  # it was noise
            self._cut(len(self._window[0]) / RATE, len(self._known))
        elif self._known:
            self._withdraw_mark()
        return words

    def _withdraw_mark(self) -> None:
        """A full stop in a silence may be false. If it were forced, Whisper would learn to put one
        at every pause."""
        last = self._known[-1]
        if (text := last.text.rstrip(FINAL_MARKS)) != last.text and plain(last):
            self._known[-1] = last._replace(text=text, tokens=self._whisper.tokens(text))
            self._has_ended = True

    def _recognise(self, is_final: bool) -> list[Word]:
        self._window, words = [numpy.concatenate(self._window)], []
        if self._detector.voiced - self._voiced < _LEAST_VOICE:
            return []
        while self._unheard:
            sound = self._window[0][: int(self._whisper.longest * RATE)]
            self._unheard = len(self._window[0]) - len(sound)
            self._tentative = _with_agreements(self._transcribe(sound), self._tentative)
            seconds = len(sound) / RATE
            words += self._commit(self._safe(seconds))
            self._trim(seconds)
            if not (self._is_live or is_final) and self._unheard < self._whisper.longest * RATE:
                break
        return words

    def _transcribe(self, sound: ndarray) -> list[TimedWord]:
        def hear(since: float, until: float) -> list[TimedWord]:
            part = sound[round(since * RATE) : round(until * RATE)]
            return _moved(self._trusted_words(part, since, is_gap=until < window.seconds), since)

        window = Window(len(sound) / RATE, self._pauses(), self._known, hear)
        return with_gaps_filled(
            with_end(self._trusted_words(sound), self._tentative, window), window
        )

    def _trusted_words(
        self, sound: ndarray, since: float = 0, is_gap: bool = False
    ) -> list[TimedWord]:
        """Whisper's words, without those that nobody said. The sound is the whole window, or a part
        that begins ``since`` seconds into it: its end, or a gap. A part has no forced words."""
        whisper, is_window = self._whisper, not (since or is_gap)
        known = self._known if is_window else []
        is_too_short = (
            not self._detector.is_speaking and self._detector.last_length < _MIN_SPEECH_SECONDS
        )
        terms = [] if is_too_short else whisper.tokens(self._terms.prompt(self.tentative))[-_TERMS:]
        spoken = max(self._detector.last_clear - self._start - since, len(sound) / RATE - _UNCLEAR)
        said = whisper.transcribe(sound, whisper.example + terms, known, spoken, is_window)
        said = without_loop(known, said)
        if not (self._detector.is_speaking or self._unheard or is_gap):
            voice_end = len(sound) / RATE - self._detector.trailing_silence
            said = without_echo(known, said, voice_end)
        done = self._start + end_of(self._known)
        is_unclear = is_gap or self._detector.last_clear <= done
        return [] if is_unclear and is_noise(said, whisper.stock_phrase) else said

    def _safe(self, seconds: float) -> int:
        """How many tentative words can be committed. The last one waits longest: it may be cut off,
        and Whisper puts a full stop after it whether or not the sentence has ended."""
        is_paused = not (self._detector.is_speaking or self._unheard)
        for n, word in enumerate(self._tentative):
            wait = _WORDLESS if word is self._tentative[-1] else _wait(word, is_paused)
            if seconds - word.end < wait:
                return n
        return len(self._tentative)

    def _commit(self, count: int) -> list[Word]:
        words = []
        for word in self._tentative[:count]:
            span = self._detector.place(self._start + word.start, self._start + word.end)
            joins = is_continuation(word.text) and bool(self._known or not plain(word))
            self._known.append(word)
            text = word.text.strip()
            if self._has_ended:
                if joins and not plain(word):  # the mark, found again
                    continue
                text = text.capitalize() if text.islower() else text
                joins = self._has_ended = False
            words.append(Word(text, *span, joins=joins))
        del self._tentative[:count]
        return words

    def _trim(self, seconds: float) -> None:
        """Cut a window that is nearly full or has lost its punctuation, if possible at a pause.
        Where much sound is waiting, the next window has enough speech of its own."""
        known, longest = self._known, self._whisper.longest
        done = end_of(known)
        marked = max((word.end for word in known if _mark(word)), default=0)
        has_drifted = done - marked > _UNPUNCTUATED
        if seconds < longest - _ROOM and not has_drifted:
            return
        is_fresh = has_drifted or self._unheard or not self._is_live
        aim = min(done - _LEAST_KEPT, seconds - (0 if is_fresh else _KEPT_SHARE * longest))
        if aim >= _ROOM:
            cuts = [at for at in self._pauses() if aim - _ROOM < at <= aim + 0.5]
            cuts = cuts or [word.end for word in known if aim - _ROOM < word.end <= aim] or [aim]
            self._cut(cuts[-1], sum(word.end <= cuts[-1] for word in known))
        elif seconds >= longest:  # a voice without words, such as a song
            self._tentative = []
            self._cut(max(done, seconds - _WORDLESS), len(known))

    def _pauses(self) -> list[float]:
        """Where in the window one utterance ends and the next begins. No word is cut there."""
        return [at - self._start for at in self._detector.starts() if at > self._start + 0.01]

    def _cut(self, seconds: float, words: int) -> None:
        """Drop the start of the window, and the known words in it."""
        self._known = _moved(self._known[words:], -seconds)
        self._tentative = _moved(self._tentative, -seconds)
        self._window = [numpy.concatenate(self._window)[round(seconds * RATE) :]]
        self._start += round(seconds * RATE) / RATE
        self._unheard = min(self._unheard, len(self._window[0]))
        self._detector.forget(self._start)


def _mark(word: TimedWord) -> str:
    return word.text[-1] * unicodedata.category(word.text[-1]).startswith("P")


def _with_agreements(words: list[TimedWord], before: list[TimedWord]) -> list[TimedWord]:
    """A changed mark is a disagreement, but for the one that stood at the end of the sound."""
    counted = [word._replace(agreements=0) for word in words]
    for n, (old, new) in enumerate(zip(before, words, strict=False)):
        if plain(old) == plain(new) and (_mark(old) == _mark(new) or old is before[-1]):
            counted[n] = new._replace(agreements=old.agreements + 1)
    return counted


def _wait(word: TimedWord, is_paused: bool) -> float:
    """A number is always doubted, because its next digits may be still to come."""
    doubt = 1 - min(word.probability, SURE if any(map(str.isdigit, word.text)) else 1)
    agreements = max(word.agreements, is_paused)
    return min(_LONGEST_WAIT, _AFTER_NEW * (not agreements) + _PER_DOUBT * doubt / (1 + agreements))


def _moved(words: list[TimedWord], seconds: float) -> list[TimedWord]:
    return [word._replace(start=word.start + seconds, end=word.end + seconds) for word in words]
