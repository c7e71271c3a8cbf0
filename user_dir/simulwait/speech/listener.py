"""Streaming recognition: sound goes in, and each word comes out once, when it is safe."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

import numpy
from numpy import ndarray

from simulwait.core.words import Word
from simulwait.speech import DEFAULT_CHUNK, RATE
from simulwait.speech.voice import VoiceDetector
from simulwait.speech.whisper import Said, Whisper

# Seconds of sound after a word that make it safe: alone, and if the last recognition agrees.
_AFTER_SURE, _AFTER_DOUBTED = (0.6, 0.0), (1.5, 1.1)
_SURE = 0.5  # a word's chance
_HASTE = 0.1  # seconds, in which nobody says a word
_SKIPPED, _SLOW_TOKEN = 1.5, 0.25  # seconds of voice without a word; more for each of its tokens
_CONTEXT, _KEPT_CONTEXT = 5.0, 2.0  # seconds of committed speech that are heard again
_LONGEST = 20.0  # seconds of sound in one call
_PROMPT = 32  # tokens of earlier speech; with many, Whisper drifts into text without punctuation
_TOKENS_A_SECOND = 10
_LEAST_VOICE = 0.15  # seconds in an utterance
_NO_SPEECH = 0.6  # Whisper's own chance of that


@dataclass
class _Utterance:
    """As much of one as is still needed."""

    start: int  # the number of its first sample
    parts: list[ndarray] = field(default_factory=list)
    size: int = 0
    voiced: int = 0
    has_ended: bool = False
    known: list[Said] = field(default_factory=list)  # committed words that lie in it
    tentative: list[Said] = field(default_factory=list)


def _plain(word: Said) -> str:
    return "".join(filter(str.isalnum, word.text.lower()))


def believed(known: list[Said], said: list[Said], no_speech: float) -> list[Said]:
    """Nothing if it may be noise, and nothing from where Whisper loops. A speaker takes time to
    repeat a phrase, but a loop's copy has no sound left for it."""
    if not known and no_speech > _NO_SPEECH and all(word.chance < _SURE for word in said):
        return []
    words = [*known, *said]
    plain = list(map(_plain, words))
    for start in range(len(known), len(words)):
        for size in range(1, min(start, len(words) - start) + 1):
            if plain[start - size : start] == plain[start : start + size]:
                copy = words[start + size - 1].end - words[start].start
                if copy < _HASTE * size:
                    return words[len(known) : max(len(known), _second_copy(plain, start, size))]
    return said


def _second_copy(plain: list[str], start: int, size: int) -> int:
    while start >= 2 * size and plain[start - 2 * size : start - size] == plain[start:][:size]:
        start -= size
    return start


def _is_brisk(word: Said) -> bool:
    """Speech that Whisper skips is aligned to a word beside it."""
    return word.end - word.start < _SKIPPED + _SLOW_TOKEN * len(word.tokens)


def _tokens(words: list[Said]) -> list[int]:
    return [token for word in words for token in word.tokens]


def _moved(words: list[Said], seconds: float) -> list[Said]:
    return [word._replace(start=word.start + seconds, end=word.end + seconds) for word in words]


class Listener:
    def __init__(self, whisper: Whisper, chunk: float = DEFAULT_CHUNK) -> None:
        self._chunk, self._waited = round(chunk * RATE), 0
        self._whisper, self._detector = whisper, VoiceDetector()
        self._utterances: list[_Utterance] = []
        self._before: list[int] = []

    def push(self, samples: ndarray) -> list[Word]:
        self._waited = self._waited * bool(self._utterances) + len(samples)
        self.feed(samples)
        if not (self.has_paused or (self.is_speaking and self._waited >= self._chunk)):
            return []
        self._waited = 0
        return self.recognise()

    def flush(self) -> list[Word]:
        self.close()
        return self.recognise()

    def add_terms(self, terms: Iterable[str]) -> None:
        self._before = (self._before + self._whisper.tokens(", ".join(terms)))[-_PROMPT:]

    def feed(self, samples: ndarray) -> None:
        """Cheap. Only speech is kept."""
        for heard in self._detector.push(samples):
            if not self.is_speaking:
                self._utterances.append(_Utterance(heard.start))
            last = self._utterances[-1]
            last.parts.append(heard.samples)
            last.size, last.voiced = last.size + len(heard.samples), last.voiced + heard.voiced
            last.has_ended = heard.ends

    @property
    def is_speaking(self) -> bool:
        return bool(self._utterances) and not self._utterances[-1].has_ended

    @property
    def has_paused(self) -> bool:
        """Whether an utterance has ended, and has yet to be recognised."""
        return bool(self._utterances) and self._utterances[0].has_ended

    @property
    def tentative(self) -> str:
        return "".join(word.text for part in self._utterances for word in part.tentative).strip()

    def close(self) -> None:
        for utterance in self._utterances:
            utterance.has_ended = True

    def recognise(self) -> list[Word]:
        """The words that all the sound so far makes safe."""
        words = []
        for utterance in self._utterances:
            while utterance.voiced >= _LEAST_VOICE * RATE:
                is_all = utterance.size <= _LONGEST * RATE
                words += self._step(utterance, is_all)
                if is_all:
                    break
            if utterance.has_ended:
                self._forget(utterance, len(utterance.known))
        self._utterances = [part for part in self._utterances if not part.has_ended]
        return words

    def _step(self, utterance: _Utterance, is_all: bool) -> list[Word]:
        utterance.parts = [numpy.concatenate(utterance.parts)]
        sound, known = utterance.parts[0][: int(_LONGEST * RATE)], utterance.known
        seconds = len(sound) / RATE
        said = self._with_skipped(sound, known, self._hear(sound, self._before, known))
        count = len(said)
        if not (utterance.has_ended and is_all):
            count = self._safe(said, utterance.tentative, seconds)
        known += said[:count]
        utterance.tentative, offset = said[count:], utterance.start / RATE
        words = [
            Word(text, offset + word.start, offset + word.end)
            for word in said[:count]
            if (text := word.text.strip().replace("\ufffd", "").removesuffix("..."))
        ]
        self._trim(utterance, seconds, is_all)
        return words

    def _hear(self, sound: ndarray, before: list[int], known: list[Said]) -> list[Said]:
        most = 6 + int(_TOKENS_A_SECOND * (len(sound) / RATE - (known[-1].end if known else 0)))
        return believed(known, *self._whisper.transcribe(sound, before, _tokens(known), most))

    def _with_skipped(self, sound: ndarray, known: list[Said], said: list[Said]) -> list[Said]:
        """Earlier words can lead Whisper to stop or loop while the voice goes on. The sound from
        there is then heard without them."""
        good = list(takewhile(_is_brisk, said))
        last = (good or known)[-1:]
        since = last[0].end if last else 0
        if len(sound) / RATE - since < _SKIPPED or not (since or self._before):
            return said
        rest = _moved(self._hear(sound[round(since * RATE) :], [], []), since)
        overlaps = list(map(_plain, last)) == list(map(_plain, rest[:1]))  # a word's end is inexact
        afresh = good + rest[overlaps:]
        return afresh if len(_tokens(afresh)) > len(_tokens(said)) else said

    def _safe(self, said: list[Said], earlier: list[Said], seconds: float) -> int:
        """Never the last word, which may be cut off, and which Whisper closes with a mark."""
        for n, word in enumerate(said[:-1]):
            agrees = n < len(earlier) and _plain(earlier[n]) == _plain(word)
            is_sure = word.chance > _SURE and not any(map(str.isdigit, word.text))  # "100" may grow
            if seconds - word.end < (_AFTER_SURE if is_sure else _AFTER_DOUBTED)[agrees]:
                return n
        return max(0, len(said) - 1)

    def _trim(self, utterance: _Utterance, seconds: float, is_all: bool) -> None:
        known = utterance.known
        done = known[-1].end if known else 0
        if not is_all and done < _CONTEXT:  # a voice without words, such as a song
            count, cut = len(known), seconds - _CONTEXT
            utterance.tentative = []
        elif done >= _CONTEXT:
            count = sum(word.end <= done - _KEPT_CONTEXT for word in known)
            cut = known[count - 1].end if count else done - _CONTEXT + _KEPT_CONTEXT
        else:
            return
        self._forget(utterance, count)
        utterance.known = _moved(utterance.known, -cut)
        gone = round(cut * RATE)
        utterance.parts = [utterance.parts[0][gone:]]
        utterance.start, utterance.size = utterance.start + gone, utterance.size - gone

    def _forget(self, utterance: _Utterance, count: int) -> None:
        tokens = _tokens(utterance.known[:count])
        self._before, utterance.known = (self._before + tokens)[-_PROMPT:], utterance.known[count:]
