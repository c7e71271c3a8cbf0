"""The talk that a room is holding. It knows nothing of sockets, and any thread may call it."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import numpy
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.core.events import End, Input
from simulwait.live.room.language import LanguageWorker
from simulwait.live.room.pauses import Pauses, Sound
from simulwait.live.room.recognition import Recognition, TermChange
from simulwait.live.room.recorded import RecordedTalk
from simulwait.live.room.terms import Glossaries, TermTable
from simulwait.live.room.worker import Worker
from simulwait.live.speech import RATE
from simulwait.live.talk.assembly import Output, TalkOptions, assemble
from simulwait.live.talk.journal import Record

Command = Literal["resume", "pause", "end"]
MOST_TERMS = 1000
_ARRIVING = 3.0  # Sound counts as arriving for so many seconds after its last part.
_MOST_QUEUED = 60.0  # seconds of sound that may wait for the recogniser
_LEAST_BREAK = 1.0  # seconds between two sources of sound
_DRIFT = 0.25  # seconds by which the recogniser's clock may be behind the room's


class Room(RecordedTalk):
    """A talk for many listeners. It goes on from its record in ``folder``, if there is one.

    Nothing is heard before ``start``.
    """

    def __init__(
        self,
        folder: Path,
        spoken: str,
        clock: Callable[[], float] = time.time,
        header: Record | None = None,
    ) -> None:
        self._clock, self._lock = clock, Lock()
        self.recognition = Recognition()
        self.languages: dict[str, LanguageWorker] = {}
        self.on_change: Callable[[str], None] = lambda language: None
        self.level = 0.0  # the peak of the last part of sound, from 0 to 1
        self._terms: dict[str, Mapping[str, str] | None] = {}  # added in this talk, or removed
        self._command: Command = "resume"
        self._pauses = Pauses()
        self._source: Record = {}  # the journal's record of where the sound comes from
        self._last_sound: float | None = None  # the time of day of the latest sound
        self._has_source_ended = False
        super().__init__(folder, spoken, header)
        if self.spoken != self.journal.header.get("spoken", spoken):
            self.close()
            raise InputError(
                f"{folder}: holds a talk in {self.spoken}, not {spoken}; name another folder"
            )
        self._note_unchanged_files()
        self._pauses.forget(self.recognition.settled)
        # On the talk's clock: how far the sound has come, and from when on it must be kept.
        self._now = max(self.recognition.settled, self._source.get("time", 0.0))
        self._kept_from = self.recognition.wanted_from

    def _replay(self, record: Record, offset: int) -> None:
        if record["type"] in ("heard", "quiet", "lost"):
            self.recognition.replay(record)
        super()._replay(record, offset)

    def _apply(self, record: Record) -> None:
        super()._apply(record)
        if record["type"] == "source":
            self._source = record
        elif record["type"] == "command":
            self._command = record["command"]
            # Release 0.3 gave only a resume its time, as ``until``.
            at: Any = record.get("time", record.get("until", self.recognition.settled))
            (self._pauses.end if self._command == "resume" else self._pauses.begin)(at)
        elif record["type"] in ("term", "removed"):
            self._terms = self._terms | {record["source"]: record.get("targets")}

    @property
    def terms(self) -> TermTable:
        """The terms that were added in this talk and in those before it."""
        terms = self.journal.header.get("terms", {}) | self._terms
        return {source: targets for source, targets in terms.items() if targets is not None}

    def start(self, options: TalkOptions) -> None:
        """Goes on with the talk, in the languages of the options' translators and the spoken one.
        The recogniser and each language get a thread and a ``Talk`` of their own."""
        translators = {code: translator for code, translator in options.outputs if translator}
        hearing = options.only_hearing()
        self._file_terms = set(hearing.sound.terms if hearing.sound else ())
        self._glossaries = Glossaries(translators)
        for source, translations in self.terms.items():
            self._glossaries.add(source, translations)
        workers = {}
        for code in *translators, self.spoken:
            new_talk = partial(assemble, options.only_writing(Output(code, translators.get(code))))
            transcript = self._transcript_in(code)
            language = LanguageWorker(transcript, new_talk, self._changed, self._clock)
            language.resume(self.recognition.recent)
            workers[code] = language
        self.recognition.terms += self.terms
        self.recognition.start(self.journal, partial(assemble, hearing), self._pass_on, self._clock)
        self.languages = workers

    @property
    def offered(self) -> list[str]:
        return list(self.languages) or super().offered

    def is_failing(self, language: str) -> bool:
        worker = self.languages.get(language)
        return worker is not None and worker.is_failing

    def _changed(self, language: str) -> None:
        self.on_change(language)

    def _pass_on(self, inputs: list[Input], came: float) -> None:
        for language in self.languages.values():
            language.put(inputs, came)

    def position(self, source: str) -> float | None:
        """The second of a source that is wanted next, or None if it is not the room's source."""
        return self._in_source(self._now) if source == self._source.get("name") else None

    def rewind(self, source: str, holds: float = 0.0) -> None:
        """The source can give its sound again from the second ``holds`` on. After a restart, its
        ``position`` then goes back, so that the recogniser hears what led up to the next word."""
        with self._lock:
            if self.position(source) is not None and self._last_sound is None:
                held = self._source["time"] + max(0.0, holds - self._source["position"])
                self._now = min(self._now, max(held, self.recognition.wanted_from))

    def connect(self, source: str, after_gap: bool = False, start: float = 0.0) -> None:
        """Name the source of the next sound, which must go on from its ``position``. A new source
        begins at its second ``start``.

        After a gap or a change of source, the talk's clock is set by the time that has passed.
        """
        with self._lock:
            self._has_source_ended, position = False, self.position(source)
            if position is not None and not after_gap:
                return
            now = self._clock()
            if self.began is not None:
                self._now = round(max(self._latest + _LEAST_BREAK, now - self.began), 3)
            fields = {"spoken": self.spoken, "time": self._now, "position": position or start}
            self._record(
                "source", name=source, began=now if self.began is None else self.began, **fields
            )

    @property
    def _latest(self) -> float:
        return max(self._now, self.recognition.settled)

    @property
    def settled(self) -> float:
        """Not even a restarted room will ask for the source's sound before this second of it."""
        wanted_from = self.recognition.wanted_from
        if not self.journal.is_failing:
            self._kept_from = wanted_from
        return self._in_source(self._kept_from) if self._source else 0.0

    @property
    def lacks_sound(self) -> bool:
        """Whether a restart has cut off some sound from before a pause or the end."""
        return any(start > self._now + _DRIFT for start, _ in self._pauses.spans)

    def _in_source(self, talk_time: float) -> float:
        return self._source["position"] + max(0.0, talk_time - self._source["time"])

    @property
    def is_full(self) -> bool:
        """A source that can wait should do so until this is false."""
        queued = self._now - self.recognition.now
        return queued > _MOST_QUEUED and not self.recognition.worker.is_idle

    def hear(self, samples: ndarray) -> None:
        """Take mono sound at 16 kHz. That of a pause, or after the end, is thrown away."""
        with self._lock:
            self._last_sound, self.level = self._clock(), float(numpy.abs(samples).max(initial=0))
            self.recognition.worker.put([*self._pauses.outside(Sound(self._now, samples))])
            self._now += len(samples) / RATE

    def skip(self, seconds: float) -> None:
        """So many seconds of the source are lost."""
        with self._lock:
            self._now += seconds

    def end_source(self) -> None:
        """The source has no more sound. Unlike the speaker's ``end``, a restart forgets this."""
        self.recognition.worker.put([End()])
        self._has_source_ended = True

    def command(self, command: Command) -> None:
        with self._lock:
            if command == self._command:
                return
            self.recognition.worker.put([End()])
            self._record("command", command=command, time=self._latest)

    def add_term(self, source: str, translations: Mapping[str, str]) -> list[str]:
        """A language without a translation keeps the term as it is, which suits a name.

        Returns why any language cannot use the term. The recogniser listens for it all the same.
        """
        source = " ".join(source.split())
        if not source:
            raise InputError("the name or term is empty")
        if len(self.terms) >= MOST_TERMS and source not in self.terms:
            raise InputError(f"{MOST_TERMS} terms have been added; put more in --glossary")
        others = (code for code in self.offered if code != self.spoken)
        given = {code: text for code in others if (text := translations.get(code, ""))}
        refusals = self._glossaries.add(source, given)
        with self._lock:
            self._record("term", source=source, targets=given)
        self.recognition.worker.put([TermChange(source, is_wanted=True)])
        return refusals

    def remove_term(self, source: str) -> None:
        """Takes back a term that was added. Those of ``--glossary`` stay."""
        with self._lock:
            if source not in self.terms:
                return
            self._record("removed", source=source)
        self._glossaries.keep_only(self.terms)
        self.recognition.worker.put([TermChange(source, is_wanted=source in self._file_terms)])

    @property
    def is_sound_arriving(self) -> bool:
        return self._last_sound is not None and self._clock() - self._last_sound < _ARRIVING

    def state(self, language: str | None = None) -> str:
        """``waiting``, ``live``, ``paused`` or ``ended``; the last only once all is written."""
        if self._command == "end" or not self.languages or self._has_source_ended:
            return "ended" if all(worker.is_idle for worker in self._workers(language)) else "live"
        if self._command == "pause":
            return "paused"
        return "live" if self.is_sound_arriving else "waiting"

    def health(self) -> dict[str, Any]:
        """Anyone may read this, so it has no names of files or sources, and no error's text."""
        hearing = self.recognition.worker.behind
        languages = {
            code: {
                "ok": not language.is_failing,
                "behind": round(max(hearing, language.worker.behind), 2),
                "lag": language.lag and round(language.lag, 2),
            }
            for code, language in self.languages.items()
        }
        return {
            "ok": not self.recognition.is_failing,
            "state": self.state(),
            "time": round(self._now, 2),
            "sound": self.is_sound_arriving,
            "level": round(self.level, 4) if self.is_sound_arriving else 0,
            "recording": not self.journal.is_failing,
            "languages": languages,
        }

    @property
    def backlog(self) -> float:
        """The seconds of sound that have come, and whose words some language may still lack."""
        return self._now - min(language.transcript.done for language in self.languages.values())

    def wait(self, seconds: float) -> bool:
        """Whether all the sound so far was dealt with in so many seconds."""
        deadline = time.monotonic() + seconds
        return all(worker.wait(max(0.0, deadline - time.monotonic())) for worker in self._workers())

    def _workers(self, language: str | None = None) -> list[Worker[Any]]:
        """In the order in which work passes through them."""
        workers = [own.worker for code, own in self.languages.items() if language in (None, code)]
        return [self.recognition.worker, *workers] if self.languages else []

    def stop(self) -> None:
        """Ends the threads and lets go of the models. The talk can still be read."""
        for worker in self._workers():
            worker.close()
        if self.languages:
            self._glossaries.keep_only({})
        self.languages, self._glossaries = {}, Glossaries({})

    def close(self) -> None:
        self.stop()
        super().close()
