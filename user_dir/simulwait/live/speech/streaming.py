"""The recogniser for any model: sound goes in, and each word comes out once, when it is safe."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy
from numpy import ndarray

from simulwait.core.words import UNSPACED, Word
from simulwait.live.speech import DEFAULT_CHUNK, RATE
from simulwait.live.speech.transcriber import (
    TimedWord,
    Transcriber,
    Waits,
    Window,
    end_of,
    is_continuation,
    moved,
    plain,
)
from simulwait.live.speech.voice import VoiceDetector
from simulwait.text.marks import FINAL_MARKS

_NUMBER = 0.5  # the most probability that a number counts as having
_LONG_SILENCE = 1.3  # seconds after which the last word is committed, with its mark
# Committed speech is heard again. When the window is within so many seconds of the longest, it is
# cut to a share of that. A fresh start keeps only a few seconds.
_ROOM, _KEPT_SHARE, _LEAST_KEPT = 3.0, 0.6, 2.0
# A model imitates the forced words. After so many seconds without a mark, it would write no more.
_UNPUNCTUATED = 12.0
_WORDLESS = 5.0  # seconds of a voice without words, which are not waited out
_LEAST_VOICE = 0.15  # seconds, to be worth a call


class StreamingRecogniser:
    """The ``LiveRecogniser`` that runs a transcriber.

    That hears a window of the speech: some committed words, which are forced, and all after them.
    The window runs on across pauses. With ``is_live=False``, it takes its longest steps.
    """

    def __init__(
        self, transcriber: Transcriber, chunk: float = DEFAULT_CHUNK, is_live: bool = True
    ) -> None:
        self._transcriber, self._detector, self._is_live = transcriber, VoiceDetector(), is_live
        self._chunk = chunk if is_live else transcriber.stride
        self._window = [numpy.zeros(0, numpy.float32)]
        self._start = 0.0  # of the window, in the detector's kept sound
        self._unheard = 0  # samples since the last recognition
        self._voiced = 0.0  # the detector's count when all the speech had been committed
        self._known: list[TimedWord] = []  # committed words in the window
        self._tentative: list[TimedWord] = []
        self._terms: list[str] = []
        self._has_ended = False  # whether a final mark was committed that is not forced

    @property
    def tentative(self) -> str:
        return "".join(word.text for word in self._tentative).strip()

    @property
    def is_speaking(self) -> bool:
        return self._detector.is_speaking or self._detector.voiced > self._voiced

    def add_terms(self, terms: Iterable[str]) -> None:
        self._terms = list(dict.fromkeys([*self._terms, *filter(None, map(str.strip, terms))]))
        self._transcriber.listen_for(self._terms)

    def remove_terms(self, terms: Iterable[str]) -> None:
        removed = set(terms)
        self._terms = [term for term in self._terms if term not in removed]
        self._transcriber.listen_for(self._terms)

    def resume(self, samples: ndarray, words: Sequence[Word]) -> None:
        """The words are forced, so their text tells the model where to go on. Their times could
        not, because a word's end may be wrong by a whole word."""
        detector = self._detector
        self._window += detector.push(samples)
        for word in words:
            text = word.text if word.joins or UNSPACED.match(word.text) else f" {word.text}"
            start, end = (detector.in_kept_sound(time or 0) for time in (word.start, word.end))
            if word.joins and self._known:
                last = self._known.pop()
                text, start = last.text + text, last.start
            self._known.append(TimedWord(text, self._transcriber.tokens(text), start, end, 1.0))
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
        """A full stop in a silence may be false. If it were forced, the model would learn to put
        one at every pause."""
        last = self._known[-1]
        if (text := last.text.rstrip(FINAL_MARKS)) != last.text and plain(last):
            self._known[-1] = last._replace(text=text, tokens=self._transcriber.tokens(text))
            self._has_ended = True

    def _recognise(self, is_final: bool) -> list[Word]:
        self._window, words = [numpy.concatenate(self._window)], []
        if self._detector.voiced - self._voiced < _LEAST_VOICE:
            return []
        transcriber = self._transcriber
        longest, stride = (int(s * RATE) for s in (transcriber.longest, transcriber.stride))
        while self._unheard:
            sound = self._window[0][: min(longest, len(self._window[0]) - self._unheard + stride)]
            self._unheard = len(self._window[0]) - len(sound)
            self._tentative = _with_agreements(self._transcribe(sound), self._tentative)
            seconds = len(sound) / RATE
            words += self._commit(self._safe(seconds))
            self._trim(seconds)
            if not (self._is_live or is_final) and self._unheard < stride:
                break
        return words

    def _transcribe(self, sound: ndarray) -> list[TimedWord]:
        detector, start = self._detector, self._start
        first, last = detector.last_voice
        voice = (first - start, last - start) if self._is_paused else None
        known = self._known, self._tentative, self._pauses(), detector.last_clear - start
        return self._transcriber.transcribe(Window(sound, round(start * RATE), *known, voice))

    @property
    def _is_paused(self) -> bool:
        """Whether the sound that was last recognised ends in a pause."""
        return not (self._detector.is_speaking or self._unheard)

    def _safe(self, seconds: float) -> int:
        """How many tentative words can be committed. The last one waits longest: it may be cut off,
        and the model puts a full stop after it whether or not the sentence has ended."""
        for n, word in enumerate(self._tentative):
            wait = _wait(word, self._transcriber.waits, self._is_paused)
            if seconds - word.end < (_WORDLESS if word is self._tentative[-1] else wait):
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
        known, longest = self._known, self._transcriber.longest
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
        self._known = moved(self._known[words:], -seconds)
        self._tentative = moved(self._tentative, -seconds)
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


def _wait(word: TimedWord, waits: Waits, is_paused: bool) -> float:
    """A number is always doubted, because its next digits may be still to come."""
    doubt = 1 - min(word.probability, _NUMBER if any(map(str.isdigit, word.text)) else 1)
    agreements = max(word.agreements, is_paused)
    wait = waits.if_new * (not agreements) + waits.per_doubt * doubt / (1 + agreements)
    return min(waits.longest, wait)
