"""The thread that recognises a room's sound, once for all of its languages."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy

from simulwait.core.events import End, Gap, Input, Pause, Words
from simulwait.core.words import Word
from simulwait.live.room.language import MOST_BEHIND, end_of
from simulwait.live.room.pauses import Sound
from simulwait.live.room.worker import Worker
from simulwait.live.speech.recognisers import LiveRecogniser
from simulwait.live.talk.journal import Journal, Record
from simulwait.live.talk.resuming import EARLIER_SECONDS, TICK, in_order
from simulwait.live.talk.talk import Talk

_LEAST_GAP = 0.2  # seconds without sound that are marked as a gap
_STALLED = 5.0  # After so many seconds without sound, the open sentence is ended.
_QUIET_STEP, _QUIET_MARGIN = 5.0, 1.0  # seconds between records of silence, and left out of each
_SEAM = 0.5  # seconds after a cold start in which a word may be the last one heard again


class TermChange(NamedTuple):
    """A term that the recogniser is to listen for, or no longer."""

    source: str
    is_wanted: bool


Item = Sound | End | TermChange


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


class Recognition:
    """Turns a room's sound into words, journals them, and passes them on to the languages.

    Its queue takes ``Sound``, a ``TermChange``, or an ``End`` of the open sentence.
    """

    def __init__(self) -> None:
        self.settled = 0.0  # All the words before this time are in the journal.
        self.recent: deque[Input] = deque()  # of an earlier run, which a language may still need
        self.terms: list[str] = []
        self.is_failing = False
        self._seam: Word | None = None  # the last word of an earlier run
        self._earlier: list[Word] = []  # its last words, until the first new one is heard
        self._gap_end = 0.0  # of the last gap
        self._sound_end = -1.0  # of the last sound
        self._talk: Talk | None = None
        self._is_open = False  # whether sound has come since the last ``End``

    def replay(self, record: Record) -> None:
        if record["type"] == "heard":
            words = [Word(*word) for word in record["words"]]
            self.recent.append(Words(record["time"], words, record.get("tentative", "")))
            self._seam = next((word for word in words[::-1] if not word.joins), self._seam)
            self._is_open = True
        elif record["type"] == "lost":
            self.recent.append(Gap(record["time"], record["seconds"]))
            self._gap_end = record["until"]
        self.settled = max(self.settled, record["until"])
        while self.recent and end_of(self.recent[0]) < self.settled - MOST_BEHIND:
            self.recent.popleft()

    def start(
        self,
        journal: Journal,
        assemble: Callable[[float], Talk],
        pass_on: Callable[[list[Input], float], None],
        clock: Callable[[], float],
    ) -> None:
        """``assemble`` makes a talk with a recogniser, whose clock begins at the given time."""
        self._journal, self._assemble, self._pass_on = journal, assemble, pass_on
        self._earlier = [w for item in self.recent if isinstance(item, Words) for w in item.words]
        self.recent.clear()
        self._talk = self._new_talk(self.settled)
        self.worker: Worker[Item] = Worker("sound", self._work, clock, _STALLED)

    @property
    def wanted_from(self) -> float:
        """The time from which a restarted recogniser would like to hear the sound again."""
        return max(self._gap_end, self.settled - EARLIER_SECONDS)

    @property
    def now(self) -> float:
        """The time up to which the sound has left the queue."""
        talk = self._talk
        return talk.now if talk else self.settled

    def _new_talk(self, start: float) -> Talk:
        talk = self._assemble(start)
        if talk.recogniser and self.terms:
            talk.recogniser.add_terms(self.terms)
        return talk

    def _work(self, items: list[Item], came: float) -> None:
        for item in _joined(items) or [End()]:
            try:
                self._talk = self._talk or self._new_talk(self.settled)
                inputs = self._recognise(self._talk, item)
                self.is_failing = self.is_failing and not any(map(_has_words, inputs))
            except Exception:
                if not self.is_failing:
                    message = "the recogniser failed; it is tried again with the next sound"
                    logging.getLogger(__name__).exception(message)
                # The next talk begins at the settled time, so the lost sound becomes a gap.
                self.is_failing, self._talk, inputs = True, None, [End()]
            if inputs := [self._record(item) for item in inputs if _matters(item)]:
                self._pass_on(inputs, came)

    def _recognise(self, talk: Talk, item: Item) -> list[Input]:
        if isinstance(item, TermChange):
            self.terms = [term for term in self.terms if term != item.source]
            if item.is_wanted and talk.recogniser:
                self.terms.append(item.source)
                talk.recogniser.add_terms([item.source])
            elif isinstance(talk.recogniser, LiveRecogniser):
                talk.recogniser.remove_terms([item.source])
            return []
        if isinstance(item, End):
            was_open, self._is_open = self._is_open, False
            return [*talk.flush(), End(talk.now)] if was_open else []
        self._is_open, missing = True, item.start - talk.now
        if missing < -TICK and item.start - self._sound_end > TICK:
            talk.resume(self._earlier, item.start)
            if isinstance(talk.recogniser, LiveRecogniser):
                self._seam = None
        self._sound_end = item.end
        return [*(talk.skip(missing) if missing > _LEAST_GAP else []), *talk.listen(item.samples)]

    def _record(self, item: Input) -> Input:
        """Journals an input, and returns it as it was journalled."""
        if isinstance(item, Words):
            time, words = round(item.time or 0, 3), in_order(self._new(item), self.settled)
            if words:
                heard = {"time": time, "words": words, "tentative": item.tentative}
                self._append("heard", words[-1].end or 0, **heard)
            return replace(item, time=time, words=words)
        if isinstance(item, Gap):
            self._append("lost", end_of(item), time=item.time, seconds=item.seconds)
            self._gap_end = end_of(item)
        elif isinstance(item, End) and (item.time or 0) > self.settled:
            self._append("quiet", item.time or 0)
        elif isinstance(item, Pause) and item.time - _QUIET_MARGIN > self.settled + _QUIET_STEP:
            self._append("quiet", item.time - _QUIET_MARGIN)
        return item

    def _new(self, item: Words) -> list[Word]:
        """A recogniser that has begun without the earlier sound may repeat the last word."""
        said, self._earlier = list(item.words), []
        if seam := self._seam:
            is_near = (said[0].start or 0) < (seam.end or 0) + _SEAM
            said = said[is_near and _letters(said[0].text) == _letters(seam.text) :]
            self._seam = None
        return said

    def _append(self, kind: str, until: float, **fields: object) -> None:
        self._journal.append({"type": kind, **fields, "until": until})
        self.settled = max(self.settled, until)


def _has_words(item: Input) -> bool:
    return isinstance(item, Words) and bool(item.words)


def _matters(item: Input) -> bool:
    return _has_words(item) or not isinstance(item, Words)


def _joined(items: list[Item]) -> list[Item]:
    """Sound that has piled up is recognised at once, which costs little more than one part."""
    runs: list[list[Sound] | End | TermChange] = []
    for item in items:
        if not isinstance(item, Sound):
            runs.append(item)
        elif runs and isinstance(run := runs[-1], list) and _follows(run[-1], item):
            run.append(item)
        else:
            runs.append([item])
    return [
        Sound(run[0].start, numpy.concatenate([part.samples for part in run]))
        if isinstance(run, list)
        else run
        for run in runs
    ]


def _follows(earlier: Sound, later: Sound) -> bool:
    return later.start - earlier.end < TICK
