"""The stream of the spoken language. It needs no model, and writes each word as it reads it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from simulwait.core.sentence import Moment
from simulwait.core.stream import BaseStream
from simulwait.core.trace import Trace
from simulwait.core.words import Cut, Word, unsplit
from simulwait.text import languages
from simulwait.text.sentences import SentenceFinder

if TYPE_CHECKING:
    from simulwait.core.decoder import Decoding


class Verbatim(BaseStream):
    """A stream that copies its source, for captions in the spoken language."""

    def __init__(self, language: str) -> None:
        characters = languages.parse(language).is_unspaced
        finder = partial(SentenceFinder, language, None, characters)
        first = partial(_CopiedSentence, characters)
        super().__init__(first, finder, characters, separator="" if characters else " ")


class _CopiedSentence:
    """A ``StreamedSentence`` whose units are its source words."""

    def __init__(self, characters: bool) -> None:
        self._characters = characters
        self.words: list[Word] = []
        self._times: list[float] = []  # when each word became known

    def following(self) -> "_CopiedSentence":
        return _CopiedSentence(self._characters)

    def read(self, word: Word, now: Moment) -> None:
        self.words.append(word)
        self._times.append(now.time or 0.0)

    def join(self, text: str, now: Moment) -> None:
        self.words[-1] = self.words[-1]._replace(text=self.words[-1].text + text)

    def end(self, cut: Cut, now: Moment) -> list[Word]:
        return []  # only a tagger finds an end among words that have been read

    def spell(self) -> None:
        """Its words are always up to date."""

    def read_ahead(self, tentative: Sequence[str]) -> None:
        """It has no model to tell."""

    def read_together(self) -> None:
        """It has no model to tell."""

    def unfinished(self) -> list["Decoding"]:
        return []

    def draft(self) -> list[str]:
        return []

    @property
    def text(self) -> str:
        return unsplit([word.text for word in self.words], self._characters)

    @property
    def units(self) -> list[str]:
        return list(self.text.replace(" ", "")) if self._characters else self.text.split()

    def trace(self) -> Trace:
        words, unit = self.words, "char" if self._characters else "word"
        sizes = [len(word.text) if self._characters else 1 for word in words]
        delays = [read for read, size in enumerate(sizes, 1) for _ in range(size)]
        start = words[0].start if words else None
        span = None if start is None else (start, max(word.end or 0 for word in words))
        times = [self._times[read - 1] for read in delays] if span else None
        text = self.text
        return Trace(text, text, unit, delays, len(words), piece_delays=[], span=span, times=times)
