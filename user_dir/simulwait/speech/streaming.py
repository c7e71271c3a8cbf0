"""Whisper as a ``Recogniser``: sound goes in, and each word comes out once, when it is safe."""

from collections.abc import Iterable
from itertools import takewhile

import numpy
from numpy import ndarray

from simulwait.core.words import Word
from simulwait.speech import DEFAULT_CHUNK, RATE
from simulwait.speech.hallucinations import SURE, is_noise, plain, without_echo, without_loop
from simulwait.speech.terms import Terms
from simulwait.speech.voice import VoiceDetector
from simulwait.speech.whisper import TimedWord, Whisper, all_tokens, is_continuation

# The seconds of sound that must follow a word grow with Whisper's doubt of it, and fall with the
# recognitions that agree on it.
_PER_DOUBT, _AFTER_NEW, _LONGEST_WAIT = 4.5, 0.25, 2.6
_LONG_SILENCE = 1.3  # seconds after which the last word is committed, with its mark
_SKIPPED, _SLOW_TOKEN = 1.5, 0.25  # seconds of voice without a word; more for each of its tokens
# Committed speech is heard again: at most so many seconds, and after a cut at least so many.
_CONTEXT, _KEPT_CONTEXT = 5.0, 2.0
# Tokens of earlier speech in the prompt. With many, Whisper drifts into text without punctuation.
_PROMPT = 32
_FINAL_MARKS = tuple(".?!。？！")
_TERMS = 120  # tokens of the prompt
_SCRAP = 0.5  # seconds; for a shorter utterance, Whisper would write any term of its prompt
_LEAST_VOICE = 0.15  # seconds, to be worth a call


class StreamingWhisper:
    """Whisper hears a window of the speech: some committed words, which are forced, and all after
    them. The window runs on across pauses. With ``is_live=False``, it waits for full windows."""

    def __init__(
        self, whisper: Whisper, chunk: float = DEFAULT_CHUNK, is_live: bool = True
    ) -> None:
        self._whisper, self._detector, self._is_live = whisper, VoiceDetector(), is_live
        self._chunk = chunk if is_live else whisper.longest
        self._window = [numpy.zeros(0, numpy.float32)]
        self._start = 0.0  # of the window, in the detector's kept sound
        self._unheard = 0  # samples since the last recognition
        self._voiced = 0.0  # the detector's count when all the speech had been committed
        self._earlier: list[TimedWord] = []  # committed words before the window
        self._known: list[TimedWord] = []  # committed words in it
        self._tentative: list[TimedWord] = []
        self._terms = Terms()

    @property
    def tentative(self) -> str:
        return "".join(word.text for word in self._tentative).strip()

    @property
    def is_speaking(self) -> bool:
        return self._detector.is_speaking or self._detector.voiced > self._voiced

    def add_terms(self, terms: Iterable[str]) -> None:
        self._terms = Terms([*self._terms.all, *terms])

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
        return words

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
        """Earlier words can lead Whisper to stop or loop while the voice goes on. The sound from
        there is then heard again without them."""
        said = self._believed(sound, self._earlier, self._known)
        good = list(takewhile(_is_brisk, said))
        last = (good or self._known)[-1:]
        since = last[0].end if last else 0
        has_lost_words = len(said) < len(self._tentative) and len(said) < 2
        is_skipped = len(sound) / RATE - since >= (_SKIPPED / 2 if has_lost_words else _SKIPPED)
        if not (is_skipped and (since or self._earlier)):
            return said
        since = next((at for at in self._pauses() if 0 <= at - since < _SKIPPED / 2), since)
        rest = _moved(self._believed(sound[round(since * RATE) :], [], []), since)
        overlaps = list(map(plain, last)) == list(map(plain, rest[:1]))  # a word's end is inexact
        paused = self._tentative[: len(good)]  # with the mark that they had at the pause
        afresh = paused if list(map(plain, paused)) == list(map(plain, good)) else good
        afresh += rest[overlaps:]
        return afresh if len(all_tokens(afresh)) > len(all_tokens(said)) else said

    def _believed(
        self, sound: ndarray, earlier: list[TimedWord], known: list[TimedWord]
    ) -> list[TimedWord]:
        whisper = self._whisper
        is_scrap = not self._detector.is_speaking and self._detector.last_length < _SCRAP
        terms = [] if is_scrap else whisper.tokens(self._terms.prompt(self.tentative))[-_TERMS:]
        prompt = whisper.example + terms + all_tokens(earlier)[-_PROMPT:]
        said = without_loop(
            earlier + known, whisper.transcribe(sound, prompt, known, self._is_live)
        )
        if not (self._detector.is_speaking or self._unheard):
            voice_end = len(sound) / RATE - self._detector.trailing_silence
            said = without_echo(known, said, voice_end)
        done = self._start + (self._known[-1].end if self._known else 0)
        return [] if self._detector.last_clear <= done and is_noise(said) else said

    def _safe(self, seconds: float) -> int:
        """How many tentative words can be committed. The last one never is: it may be cut off, and
        Whisper puts a full stop after it whether or not the sentence has ended."""
        is_paused = not (self._detector.is_speaking or self._unheard)
        for n, word in enumerate(self._tentative[:-1]):
            if seconds - word.end < _wait(word, is_paused):
                return n
        return max(0, len(self._tentative) - 1)

    def _commit(self, count: int) -> list[Word]:
        words = []
        for word in self._tentative[:count]:
            span = self._detector.place(self._start + word.start, self._start + word.end)
            joins = is_continuation(word.text) and bool(self._known or not plain(word))
            words.append(Word(word.text.strip(), *span, joins=joins))
            self._known.append(word)
        del self._tentative[:count]
        return words

    def _trim(self, seconds: float) -> None:
        known = self._known
        done = known[-1].end if known else 0
        if (
            seconds >= self._whisper.longest and done < _CONTEXT
        ):  # a voice without words, such as a song
            self._tentative = []
            self._cut(seconds - _CONTEXT, len(known))
        elif (cut := self._next_start(done)) is not None:
            self._cut(cut, sum(word.end <= cut for word in known))

    def _pauses(self) -> list[float]:
        """Where in the window one utterance ends and the next begins. No word is cut there."""
        return [at - self._start for at in self._detector.starts() if at > self._start + 0.01]

    def _next_start(self, done: float) -> float | None:
        """Whisper tends to stop at a pause after a sentence, so the window moves past such a pause
        at once. Otherwise it moves when it is long, and if possible to a pause."""
        known, pauses = self._known, self._pauses()
        for pause in reversed(pauses):
            before = [word for word in (*known, *self._tentative) if word.end <= pause]
            if 0 < len(before) <= len(known) and before[-1].text.endswith(_FINAL_MARKS):
                return pause
        if done < _CONTEXT:
            return None
        cuts = [at for at in pauses if done - _CONTEXT + 1 < at <= done - _KEPT_CONTEXT + 0.5]
        cuts = cuts or [word.end for word in known if word.end <= done - _KEPT_CONTEXT]
        return cuts[-1] if cuts else done - _KEPT_CONTEXT

    def _cut(self, seconds: float, words: int) -> None:
        """Drop the start of the window, and the known words in it."""
        self._earlier = (self._earlier + self._known[:words])[-32:]
        self._known = _moved(self._known[words:], -seconds)
        self._tentative = _moved(self._tentative, -seconds)
        self._window = [numpy.concatenate(self._window)[round(seconds * RATE) :]]
        self._start += round(seconds * RATE) / RATE
        self._unheard = min(self._unheard, len(self._window[0]))
        self._detector.forget(self._start)


def _with_agreements(words: list[TimedWord], before: list[TimedWord]) -> list[TimedWord]:
    return [
        word._replace(agreements=before[n].agreements + 1)
        if n < len(before) and plain(before[n]) == plain(word)
        else word._replace(agreements=0)
        for n, word in enumerate(words)
    ]


def _wait(word: TimedWord, is_paused: bool) -> float:
    """A number is always doubted, because its next digits may be still to come."""
    doubt = 1 - min(word.probability, SURE if any(map(str.isdigit, word.text)) else 1)
    agreements = max(word.agreements, is_paused)
    return min(_LONGEST_WAIT, _AFTER_NEW * (not agreements) + _PER_DOUBT * doubt / (1 + agreements))


def _is_brisk(word: TimedWord) -> bool:
    """Speech that Whisper skips is aligned to a word beside it, which then seems slow."""
    return word.end - word.start < _SKIPPED + _SLOW_TOKEN * len(word.tokens)


def _moved(words: list[TimedWord], seconds: float) -> list[TimedWord]:
    return [word._replace(start=word.start + seconds, end=word.end + seconds) for word in words]
