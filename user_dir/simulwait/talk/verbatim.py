"""The spoken language's stand-in for a ``Stream``: it writes each word as soon as it reads it."""

import re

from simulwait.core.trace import Trace
from simulwait.core.words import Word, check_words, split, unsplit
from simulwait.text.sentences import SentenceFinder, language_code

_UNSPACED_LANGUAGES = "zh", "cmn", "yue", "ja", "th", "lo", "km", "my"


class Verbatim:
    busy, draft = False, ()

    def __init__(self, language: str) -> None:
        self._language = language
        self._characters = language_code(language) in _UNSPACED_LANGUAGES
        self.separator = "" if self._characters else " "
        self._segmenter = SentenceFinder(language, None, self._characters)
        self._open: list[tuple[Word, float | None]] = []  # each word, and when it was known
        self._done: list[Trace] = []
        self._new: list[str] = []
        self._breaks = 0

    def feed(self, text: str, start: float | None, end: float | None, at: float | None) -> None:
        lines = [split(line, self._characters) for line in re.split("\r\n?|\n", text)]
        check_words([word for line in lines for word in line])
        for number, line in enumerate(lines):
            self._breaks += number > 0
            for item in line:
                word, self._breaks = Word(item, start, end, self._breaks), 0
                self._open.append((word, end if at is None else at))
                self._new.append(item)
                for cut in self._segmenter.push(word):
                    self._end(cut.length)

    def _end(self, length: int) -> None:
        self._done += [self._trace(length)] if length else []
        del self._open[:length]

    def feed_end(self, at: float | None = None) -> None:
        self._end(len(self._open))
        self._segmenter = SentenceFinder(self._language, None, self._characters)

    close = feed_end

    def take(self) -> list[str]:
        new, self._new = self._new, []
        return new

    def pop_sentences(self) -> list[Trace]:
        done, self._done = self._done, []
        return done

    @property
    def ended(self) -> int:
        return len(self._done)

    @property
    def ending_pause(self) -> float:
        return self._segmenter.ending_pause

    @property
    def text(self) -> str:
        return self.trace.text

    @property
    def trace(self) -> Trace:
        return self._trace(len(self._open))

    def _trace(self, length: int) -> Trace:
        words = [word for word, _ in self._open[:length]]
        text = unsplit([word.text for word in words], self._characters)
        sizes = [len(word.text) if self._characters else 1 for word in words]
        delays = [read for read, size in enumerate(sizes, 1) for _ in range(size)]
        start, end = (words[0].start, words[-1].end) if words else (None, None)
        span = None if start is None or end is None else (start, end)
        times = [self._open[read - 1][1] or 0.0 for read in delays] if span else None
        unit = "char" if self._characters else "word"
        return Trace(text, text, unit, delays, length, span=span, times=times)
