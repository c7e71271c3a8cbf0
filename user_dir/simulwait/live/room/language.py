"""One language of a room. It has its own thread, so its faults and its lag stay its own."""

import logging
from collections.abc import Callable, Sequence

from simulwait.core.events import Event, Gap, Input, Pause, SentenceEnd, Text, Words
from simulwait.live.room.transcript import Transcript
from simulwait.live.room.worker import Worker
from simulwait.live.talk.seconds import trailing
from simulwait.live.talk.talk import Talk

MOST_BEHIND = 300.0  # seconds; a language that is further behind skips to the present


def end_of(item: Input) -> float:
    """The time up to which an input covers the source."""
    if isinstance(item, Words) and item.words:
        return item.words[-1].end or 0.0
    return (item.time or 0.0) + (item.seconds if isinstance(item, Gap) else 0.0)


class LanguageWorker:
    """Translates a room's words into one language, and keeps its transcript."""

    def __init__(
        self,
        transcript: Transcript,
        new_talk: Callable[[], Talk],
        changed: Callable[[str], None],
        clock: Callable[[], float],
    ) -> None:
        self.transcript, self._new_talk, self._changed = transcript, new_talk, changed
        self._clock = clock
        self._talk: Talk | None = new_talk()
        self._translates = not self._talk.channels[0].is_verbatim
        self._repeated = 0  # units that are still to come again after a restart
        self.lag: float | None = None  # of the last sentence, in seconds, with the computing
        self.is_failing = False
        self.worker: Worker[Sequence[Input]] = Worker(transcript.language, self._work, clock)

    def resume(self, heard: Sequence[Input]) -> None:
        """Translate what the last run heard and this language had not finished.

        The open sentence is translated again, and the units that it already has are left out.
        The source is read in the same steps as before, so those units come out the same.
        """
        done, batches = self.transcript.done, list(self.transcript.batches)
        steps: list[list[Input]] = [[]]
        last = done  # the end of the last word so far
        for item in (item for item in heard if end_of(item) > done):
            if isinstance(item, Words):
                words = [word for word in item.words if (word.end or 0) > done]
                if not any(start <= last and end_of(item) <= end for start, end in batches):
                    steps.append([])
                steps[-1] += [Pause(words[0].start or 0), Words(item.time, words, item.tentative)]
                last = end_of(item)
            else:
                steps[-1].append(item)
        self._repeated = len(self.transcript.open_times)
        for step in filter(None, steps):
            self._push(step)

    def put(self, inputs: Sequence[Input], came: float) -> None:
        if self.worker.queued_for > MOST_BEHIND and (dropped := self.worker.drop_queue()):
            start = dropped[0][0].time or 0.0
            self.worker.put([[Gap(start, max(0.0, end_of(dropped[-1][-1]) - start))]], came)
        self.worker.put([inputs], came)

    def _work(self, queued: list[Sequence[Input]], came: float) -> None:
        step = [item for inputs in queued for item in inputs]
        ends = [end_of(item) for item in step if isinstance(item, Words) and item.words]
        if len(ends) > 1:
            self.transcript.note_batch(ends[0], ends[-1])
        self._push(step)

    def _push(self, inputs: list[Input]) -> None:
        before = self.transcript.snapshot, self.is_failing
        try:
            self._talk = self._talk or self._new_talk()
            for event in self._talk.push(*inputs):
                self._store(event)
            if self._translates:
                self.transcript.set_original(self._talk.streams[0].trace.source)
        except Exception:
            self._fail(max(map(end_of, inputs)))
        if before != (self.transcript.snapshot, self.is_failing):
            self._changed(self.transcript.language)

    def _store(self, event: Event) -> None:
        if isinstance(event, Text):
            self.is_failing = False
            if self._repeated:
                self._repeated -= 1
            else:
                self.transcript.add_text(event.text, event.time, self._clock())
        elif isinstance(event, SentenceEnd) and event.trace.span:
            self._repeated = 0
            self.transcript.end_sentence(*event.trace.span, event.trace.source * self._translates)
            self.lag = trailing([event.trace], computing=True).get("lag", self.lag)
        elif isinstance(event, Gap):
            self.transcript.add_gap(event.time, event.time + event.seconds)

    def _fail(self, until: float) -> None:
        """The lost words are marked as a gap, and the next words go to a new stream."""
        if not self.is_failing:
            message = "the translation into %s failed; it is tried again with the next words"
            logging.getLogger(__name__).exception(message, self.transcript.language)
        self.is_failing, self._talk, self._repeated = True, None, 0
        self.transcript.add_gap(until, until)
