"""A talk owns the clock. It hears its source once, and gives the words to each of its channels."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from simulwait.core.events import End, Event, Gap, Input, Open, Pause, Words
from simulwait.core.stream import BaseStream
from simulwait.core.words import Recogniser, Word
from simulwait.live.speech import RATE
from simulwait.live.speech.recognisers import LiveRecogniser
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.pace import Pace
from simulwait.live.talk.resuming import EarlierSound

if TYPE_CHECKING:
    from numpy import ndarray

LIVE_PATIENCE = 0.5  # seconds that the work may fall behind live sound before the sound piles up


class Talk:
    """One source and its channels, on one clock. Front ends get theirs from ``assemble``.

    ``listen``, ``flush`` and ``skip`` turn sound into inputs, and ``push`` turns those into events.
    """

    def __init__(
        self,
        channels: Sequence[Channel] = (),
        recogniser: Recogniser | None = None,
        *,
        start: float = 0.0,
        patience: float = math.inf,
        pace: Pace | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.channels, self.recogniser = list(channels), recogniser
        self._patience, self._pace, self._clock = patience, pace, clock
        self.now = start  # how far the source has come
        self.ready = start  # when the work so far was done; the talk is ``ready - now`` behind
        self._offset, self._samples = start, 0  # the offset is when the recogniser's sound began
        self._unheard: list[ndarray] = []
        self._earlier: EarlierSound | None = None
        self._tentative = ""
        self._working_since: float | None = None

    def hear(self, samples: ndarray) -> list[Event]:
        """The events that some more sound leads to."""
        return self.push(*self.listen(samples))

    def inputs_from(self, sound: Iterable[ndarray]) -> Iterator[Input]:
        """A whole sound as a source to ``run`` the talk with."""
        for samples in sound:
            yield from self.listen(samples)

    def run(self, source: Iterable[Input]) -> Iterator[Event]:
        """A whole source, an input at a time, and then the talk's end."""
        for item in source:
            yield from self.push(item)
        yield from self.finish()

    def finish(self) -> list[Event]:
        return self.push(*self.flush(), End(self.now or None, is_last=True))

    def resume(self, words: Sequence[Word], start: float) -> None:
        """Go on from an earlier talk, which committed these ``words``. The first sound will begin
        at ``start``, and the part of it before ``now`` is not recognised a second time."""
        self._earlier = EarlierSound(words, start, self.now)

    def _remind_recogniser(self, earlier: EarlierSound) -> None:
        import numpy

        if isinstance(self.recogniser, LiveRecogniser):
            self.recogniser.resume(sound := numpy.concatenate(earlier.parts), earlier.words)
            self._offset, self._samples = self.now - len(sound) / RATE, len(sound)

    def listen(self, samples: ndarray) -> list[Input]:
        """Take mono sound at 16 kHz. While the talk is too far behind, the sound piles up, and is
        then recognised at once. That costs little more than one part, so the lag stays bounded."""
        if earlier := self._earlier:
            samples = earlier.take(samples)
            if earlier.missing:
                return []
            self._earlier = None
            self._remind_recogniser(earlier)
        self._unheard.append(samples)
        self._samples += len(samples)
        self.now = self._offset + self._samples / RATE
        return [] if self.ready > self.now + self._patience else self._recognise(is_all=False)

    def flush(self) -> list[Input]:
        """The words that the recogniser still holds back. More sound may follow."""
        return self._recognise(is_all=True) if self.recogniser else []

    def skip(self, seconds: float) -> list[Input]:
        """Move the clock over a time without sound."""
        inputs, self._earlier = [*self.flush(), Gap(self.now, seconds)], None
        self._offset, self.now = self._offset + seconds, self.now + seconds
        return inputs

    def _recognise(self, is_all: bool) -> list[Input]:
        import numpy

        assert self.recogniser, "a talk needs a recogniser to take sound"
        began, parts, self._unheard = self._clock(), self._unheard, []
        said = self.recogniser.push(numpy.concatenate(parts)) if parts else []
        said += self.recogniser.flush() if is_all else []
        work = self._clock() - began
        self.ready = max(self.ready, self.now) + work
        if self._pace:
            self._pace.note(sum(map(len, parts)) / RATE, work)
        words = [
            word._replace(start=self._offset + start, end=self._offset + end)
            for word in said
            for start, end in [(word.start or 0, word.end or 0)]
        ]
        heard = Words(self.now, words, self.recogniser.tentative, self.ready)
        return [heard] if self.recogniser.is_speaking else [heard, Pause(self.now)]

    def push(self, *inputs: Input) -> list[Event]:
        """Take inputs that are all known now, and do the work that they call for."""
        self.feed(*inputs)
        events = []
        for channel in self.channels:
            channel.stream.catch_up()
            if self._working_since is not None:
                since, self._working_since = self._working_since, self._clock()
                self.ready += self._working_since - since
            events += channel.take(self.now, self.ready)
        self._working_since = None
        return events

    def feed(self, *inputs: Input) -> None:
        """As ``push``, but the caller advances the ``streams``, and then calls ``take``."""
        for item in inputs:
            for channel in self.channels:
                channel.feed(item, self.now)
            until = item.time + item.seconds if isinstance(item, Gap) else item.time
            self.now = max(self.now, until or 0)
            if isinstance(item, Words):
                self._tentative, self.ready = item.tentative, max(self.ready, item.ready)
        # Nothing can be written between words that come together, so the model reads them all.
        if sum(len(item.words) for item in inputs if isinstance(item, Words)) > 1:
            for stream in self.streams:
                stream.read_together()
        self.ready = max(self.ready, self.now)
        if self._working_since is None and any(stream.busy for stream in self.streams):
            self._working_since = self._clock()

    @property
    def streams(self) -> list[BaseStream]:
        return [channel.stream for channel in self.channels]

    def take(self) -> list[Event]:
        return self.push()

    def open(self) -> list[Open]:
        """Each channel's open sentence with its draft, which costs the model's time."""
        return [channel.open(self.now, self._tentative) for channel in self.channels]


class OfflineTalk(Talk):
    """A talk that hears a finished recording as a timed transcript. Each word comes at the time
    when it was spoken, however much later sound the recogniser has used."""

    def __init__(
        self, channels: Sequence[Channel], recogniser: Recogniser, clock: Callable[[], float]
    ) -> None:
        super().__init__(channels, clock=clock)
        self._transcriber = recogniser

    def inputs_from(self, sound: Iterable[ndarray]) -> Iterator[Input]:
        samples = 0
        for block in sound:
            samples += len(block)
            yield from as_spoken(self._transcriber.push(block))
        yield from as_spoken(self._transcriber.flush())
        yield Words(samples / RATE)


def as_spoken(words: Iterable[Word]) -> Iterator[Input]:
    """A timed transcript as a source. Each word is known once it has been spoken."""
    for word in words:
        yield Pause(word.start or 0)
        yield Words(word.end, [word])
