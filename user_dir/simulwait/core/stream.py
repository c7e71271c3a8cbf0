"""A text of any length, translated while it arrives. Every front end works through this."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

from simulwait.core import words
from simulwait.core.errors import InputError
from simulwait.core.sentence import Moment, Sentence
from simulwait.core.trace import Trace, joined
from simulwait.core.words import Cut, Segmenter, Word

if TYPE_CHECKING:
    from simulwait.core.decoder import Decoder, Decoding

_PAUSE = 1.0  # seconds that end a sentence which nothing else ends


class StreamedSentence(Protocol):
    """What a stream needs of each of its sentences. ``Sentence`` describes the methods."""

    words: list[Word]

    @property
    def units(self) -> list[str]: ...

    @property
    def text(self) -> str: ...

    def following(self) -> StreamedSentence: ...

    def read(self, word: Word, now: Moment) -> None: ...

    def join(self, text: str, now: Moment) -> None: ...

    def end(self, cut: Cut, now: Moment) -> list[Word]: ...

    def read_ahead(self, tentative: Sequence[str]) -> None: ...

    def read_together(self) -> None: ...

    def unfinished(self) -> list[Decoding]: ...

    def spell(self) -> None: ...

    def draft(self) -> list[str]: ...

    def trace(self) -> Trace: ...


class BaseStream:
    """The part of a stream that needs no model: it shares out its words among sentences, and
    collects what those write. ``separator`` stands between two sentences. With ``characters``,
    each character of a script without spaces is a source word."""

    def __init__(
        self,
        first: Callable[[], StreamedSentence],
        segmenter: Callable[[], Segmenter] | None,
        characters: bool,
        separator: str,
    ) -> None:
        self.separator = separator
        self.settings: dict[str, Any] = {}  # its model, policy, beam and checks, as a log has them
        self._first_sentence, self._characters = first, characters
        self._new_segmenter, self._segmenter = segmenter, segmenter and segmenter()
        self._now, self._breaks = Moment(0, None), 0
        self._done: list[StreamedSentence] = []
        self._live: list[StreamedSentence] = [first()]
        self._held: list[Word] = []  # the segmenter's undecided words
        self._taken = 0  # units of the first live sentence
        self.closed = False

    def push(self, text: str, start: float | None = None, end: float | None = None) -> list[str]:
        """Read a source word, or several; return the target words (or characters) that are now
        complete. ``start`` and ``end`` are when it was spoken, in seconds."""
        self.feed(text, start, end)
        return self._answer()

    def finish(self, at: float | None = None) -> list[str]:
        """End the text, if need be ``at`` a time; return the rest of its translation."""
        self.close(at)
        return self._answer()

    def end_sentence(self, at: float | None = None) -> list[str]:
        """As ``finish``, but more may follow: the speaker has paused."""
        self.feed_end(at)
        return self._answer()

    def feed_end(self, at: float | None = None) -> None:
        self._end_sentence(at)
        self._live.append(self._live[-1].following())
        self._segmenter = self._new_segmenter and self._new_segmenter()

    def read_ahead(self, tentative: Sequence[str]) -> None:
        """Let the model see these words after those that were just fed. They may still change."""
        self._live[-1].read_ahead([*(word.text for word in self._held), *tentative])

    def read_together(self) -> None:
        """Let the model read all the words that were fed before it is asked to write."""
        for sentence in self._live:
            sentence.read_together()

    def catch_up(self) -> None:
        """Do the work that the words so far call for. Without a model, there is none."""

    @property
    def ended(self) -> int:
        """How many sentences have ended since the last ``pop_sentences``."""
        return len(self._done) + sum(bool(sentence.words) for sentence in self._live[:-1])

    def _answer(self) -> list[str]:
        self.catch_up()
        return self.take()

    def feed(
        self,
        text: str,
        start: float | None = None,
        end: float | None = None,
        at: float | None = None,
    ) -> None:
        """``at`` is when the text became known, by default its ``end``. Text that is refused
        changes nothing."""
        lines = [words.split(line, self._characters) for line in re.split("\r\n?|\n", text)]
        self._check([word for line in lines for word in line])
        now = self._time(end if at is None else at)
        for number, line in enumerate(lines):
            self._breaks += number > 0
            for item in line:
                word, self._breaks = Word(item, start, end, self._breaks), 0
                self._now = Moment(self._now.words + 1, now)
                self._share_out([word], self._segmenter.push(word) if self._segmenter else ())

    def feed_suffix(
        self, text: str, start: float | None, end: float | None, at: float | None
    ) -> None:
        """A mark or a word part that belongs to the last word, which was fed without it."""
        sentence = self._live[-1]
        if not (self._held or sentence.words):  # that word has ended its sentence
            if any(map(str.isalnum, text)):
                self.feed(text, start, end, at)
            return
        self._now = Moment(self._now.words, self._time(at))
        if self._held:
            self._held[-1] = self._held[-1]._replace(text=self._held[-1].text + text)
        else:
            sentence.join(text, self._now)
        self._share_out([], self._segmenter.push(Word(text, joins=True)) if self._segmenter else ())

    def _check(self, new: list[str]) -> None:
        words.check_words(new)

    def close(self, at: float | None = None) -> None:
        self._end_sentence(at)
        self.closed = True

    def _end_sentence(self, at: float | None) -> None:
        self._now = Moment(self._now.words, self._time(at))
        self._share_out([], self._segmenter.finish() if self._segmenter else ())
        self._live[-1].end(Cut(len(self._live[-1].words)), self._now)

    def _time(self, at: float | None) -> float | None:
        """The stream's time never goes back."""
        if self.closed:
            raise InputError("this stream is finished; begin another for the next text")
        return self._now.time if at is None else max(at, self._now.time or 0)

    def _share_out(self, pending: list[Word], cuts: Sequence[Cut]) -> None:
        pending = self._held + pending
        for cut in cuts:
            sentence = self._live[-1]
            while len(sentence.words) < cut.length:
                sentence.read(pending.pop(0), self._now)
            pending = sentence.end(cut, self._now) + pending
            self._live.append(sentence.following())
        ready = max(0, len(pending) - (self._segmenter.undecided if self._segmenter else 0))
        self._held = pending[ready:]
        for word in pending[:ready]:
            self._live[-1].read(word, self._now)

    def unfinished(self) -> list[Decoding]:
        return [h for sentence in self._live for h in sentence.unfinished()]

    @property
    def busy(self) -> bool:
        return bool(self.unfinished())

    def take(self) -> list[str]:
        """The units that have become complete. The stream must not be ``busy``."""
        new = []
        for sentence in self._live:
            sentence.spell()
            new += sentence.units[self._taken :]
            self._taken = 0
        ended = len(self._live) - (not self.closed)
        self._done += [sentence for sentence in self._live[:ended] if sentence.words]
        del self._live[:ended]
        self._taken = len(self._live[0].units) if self._live else 0
        return new

    @property
    def draft(self) -> list[str]:
        """The units that would follow the committed ones now. They may still change."""
        return self._live[-1].draft() if self._live else []

    @property
    def ending_pause(self) -> float:
        """The seconds of silence after which ``end_sentence`` is now due."""
        return self._segmenter.ending_pause if self._segmenter else _PAUSE

    @property
    def text(self) -> str:
        """All that has been returned, spelled like the training targets."""
        return self.separator.join(filter(None, (s.text for s in self._done + self._live)))

    @property
    def trace(self) -> Trace:
        """The text so far."""
        sentences = [s for s in self._done + self._live if s.words]
        traces = [s.trace() for s in sentences or [self._first_sentence()]]
        return joined(traces, self.separator, self._characters)

    def pop_sentences(self) -> list[Trace]:
        """A trace for each finished sentence. They leave ``text`` and ``trace``, so that an
        endless talk takes no more memory than a short one."""
        done, self._done = self._done, []
        return [joined([sentence.trace()]) for sentence in done]


class Stream(BaseStream):
    """A text that is translated while it arrives. Get one from ``Translator.stream``.

    ``push``, ``end_sentence`` and ``finish`` do their work at once. To share the work between
    streams, call ``feed``, ``feed_end`` or ``close`` instead, ``advance`` the streams together
    while any is ``busy``, and then ``take`` their answers.
    """

    def __init__(
        self, decoder: Decoder, segmenter: Callable[[], Segmenter] | None, unit: str
    ) -> None:
        self.decoder, info = decoder, decoder.model.info
        separator = "" if unit == info.target_unit == "char" else " "
        first = partial(Sentence, decoder, unit)
        super().__init__(first, segmenter, not info.segmented_source, separator)

    def catch_up(self) -> None:
        """Take all the decoder's steps that the words so far allow."""
        while hypotheses := self.unfinished():
            self.decoder.step(hypotheses)

    def _check(self, new: list[str]) -> None:
        super()._check(new)
        if self._segmenter:  # It ends a sentence before that is too long.
            for word in new:
                self.decoder.proposer.check([word])
        elif self._live:
            known = self._live[-1].words
            words.check_sentence(len(known) + len(new))
            self.decoder.proposer.check(chain((word.text for word in known), new))
