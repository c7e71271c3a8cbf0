"""A room's state and controls. It knows nothing of sockets, and any thread may call it."""

import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import numpy
from numpy import ndarray

from simulwait.core.errors import InputError
from simulwait.core.events import End, Input
from simulwait.live.room.language import LanguageWorker
from simulwait.live.room.recognition import Recognition, Sound
from simulwait.live.room.transcript import Transcript
from simulwait.live.room.worker import Worker
from simulwait.live.speech import RATE
from simulwait.live.talk.assembly import Output, TalkOptions, assemble
from simulwait.live.talk.journal import Journal, Record
from simulwait.text import languages
from simulwait.text.files import write_text

Command = Literal["resume", "pause", "end"]
MOST_TERMS = 1000
_ARRIVING = 3.0  # Sound counts as arriving for so many seconds after its last part.
_MOST_QUEUED = 60.0  # seconds of sound that may wait for the recogniser
_LEAST_BREAK = 1.0  # seconds between two sources of sound


class Room:
    """A talk for many listeners. It goes on from its record in ``folder``, if there is one.

    Nothing is heard before ``start``.
    """

    def __init__(
        self, folder: Path, spoken: str, targets: list[str], clock: Callable[[], float] = time.time
    ) -> None:
        self.folder, self.spoken, self._clock, self._lock = folder, spoken, clock, Lock()
        self.journal = Journal(folder, {"talk": secrets.token_hex(8)})
        self.transcripts = {code: Transcript(self.journal, code) for code in [*targets, spoken]}
        self.recognition = Recognition(self.journal)
        self.languages: dict[str, LanguageWorker] = {}
        self.terms: dict[str, dict[str, str]] = {}  # each term's translations, by language
        self.on_change: Callable[[str], None] = lambda language: None
        self.level = 0.0  # the peak of the last part of sound, from 0 to 1
        self._command: Command = "resume"
        self._source: Record = {}  # the journal's record of where the sound comes from
        self._began: float | None = None  # the time of day of the talk's first sound
        self._last_sound: float | None = None  # the time of day of its latest sound
        self._is_started = self._has_source_ended = False
        self._now = 0.0  # on the talk's clock: how far the sound has come
        with ExitStack() as failure:
            failure.callback(self.journal.close)
            self._replay()
            failure.pop_all()

    def _replay(self) -> None:
        for number, offset, record in self.journal.records():
            try:
                if "until" in record:
                    self.recognition.replay(record)
                if transcript := self.transcripts.get(record.get("language", "")):
                    transcript.apply(record, offset)
                self._apply(record)
            except (LookupError, TypeError):
                raise self.journal.damaged(number) from None
        if (before := self._source.get("spoken", self.spoken)) != self.spoken:
            raise InputError(
                f"{self.folder}: holds a talk in {before}, not {self.spoken}; name another folder"
            )
        self._now = max(self.recognition.settled, self._source.get("time", 0.0))

    def _apply(self, record: Record) -> None:
        if record["type"] == "source":
            self._source, self._began = record, record["began"]
        elif record["type"] == "command":
            self._command = record["command"]
        elif record["type"] == "term":
            self.terms[record["source"]] = record["targets"]

    def _record(self, kind: str, **fields: Any) -> None:
        self.journal.append(record := {"type": kind, **fields})
        self._apply(record)

    def start(self, options: TalkOptions) -> None:
        """Goes on with the talk. The recogniser and each language get a thread and a ``Talk`` of
        their own. The options must have a translator for each target language."""
        self._translators = {code: translator for code, translator in options.outputs if translator}
        for source, translations in self.terms.items():
            self._give_term(source, translations)
        for code, transcript in self.transcripts.items():
            output = Output(code, None if code == self.spoken else self._translators[code])
            new_talk = partial(assemble, options.only_writing(output))
            language = LanguageWorker(transcript, new_talk, self._changed, self._clock)
            language.resume(self.recognition.recent)
            self.languages[code] = language
        self.recognition.recent.clear()
        self.recognition.terms += self.terms
        self.recognition.start(
            partial(assemble, options.only_hearing()), self._pass_on, self._clock
        )
        self._is_started = True

    def transcript(self, tag: str) -> Transcript | None:
        """The transcript in a language, by any of its tags: ``en`` also finds ``en-US``."""
        language = languages.stated(tag)
        code = (
            tag
            if tag in self.transcripts
            else language and languages.find(language, self.transcripts)
        )
        return self.transcripts[code] if code else None

    def _changed(self, language: str) -> None:
        self.on_change(language)

    def _pass_on(self, inputs: list[Input], came: float) -> None:
        for language in self.languages.values():
            language.put(inputs, came)

    def position(self, source: str) -> float | None:
        """The second of a source that is wanted next, or None if it is not the room's source."""
        return self._in_source(self._now) if source == self._source.get("name") else None

    def connect(self, source: str, after_gap: bool = False) -> None:
        """Name the source of the next sound, which must go on from its ``position``.

        After a gap or a change of source, the talk's clock is set by the time that has passed.
        """
        with self._lock:
            self._has_source_ended, position = False, self.position(source)
            if position is not None and not after_gap:
                return
            now = self._clock()
            if self._began is not None:
                self._now = round(max(self._now + _LEAST_BREAK, now - self._began), 3)
            fields = {"spoken": self.spoken, "time": self._now, "position": position or 0.0}
            self._record(
                "source", name=source, began=now if self._began is None else self._began, **fields
            )

    @property
    def settled(self) -> float:
        """Not even a restarted room will ask for the source's sound before this second of it."""
        return self._in_source(self.recognition.settled) if self._source else 0.0

    def _in_source(self, talk_time: float) -> float:
        return self._source["position"] + max(0.0, talk_time - self._source["time"])

    @property
    def is_full(self) -> bool:
        """A source that can wait should do so until this is false."""
        queued = self._now - self.recognition.now
        return queued > _MOST_QUEUED and not self.recognition.worker.is_idle

    def hear(self, samples: ndarray) -> None:
        """Take mono sound at 16 kHz. While the talk is paused or ended, it is thrown away."""
        with self._lock:
            self._last_sound, self.level = self._clock(), float(numpy.abs(samples).max(initial=0))
            if self._command == "resume":
                self.recognition.worker.put([Sound(self._now, samples)])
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
            # After a restart, the sound of a pause must not be asked for again.
            until = {"until": self._now} if command == "resume" else {}
            self.recognition.worker.put([End()])
            self._record("command", command=command, **until)

    def add_term(self, source: str, translations: Mapping[str, str]) -> list[str]:
        """A language without a translation keeps the term as it is, which suits a name.

        Returns why any language cannot use the term. The recogniser listens for it all the same.
        """
        source = " ".join(source.split())
        if not source:
            raise InputError("the name or term is empty")
        if len(self.terms) >= MOST_TERMS and source not in self.terms:
            raise InputError(f"{MOST_TERMS} terms have been added; put more in --glossary")
        given = {code: text for code in self._translators if (text := translations.get(code, ""))}
        refusals = self._give_term(source, given)
        with self._lock:
            self._record("term", source=source, targets=given)
        self.recognition.worker.put([source])
        return refusals

    def _give_term(self, source: str, translations: Mapping[str, str]) -> list[str]:
        refusals = []
        for code, translator in self._translators.items():
            try:
                translator.add_term(source, translations.get(code))
            except InputError as error:
                refusals.append(f"{code}: {error}")
        return refusals

    @property
    def is_sound_arriving(self) -> bool:
        return self._last_sound is not None and self._clock() - self._last_sound < _ARRIVING

    def state(self, language: str | None = None) -> str:
        """``waiting``, ``live``, ``paused`` or ``ended``; the last only once all is written."""
        if self._command == "end" or self._has_source_ended:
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

    def wait(self, seconds: float) -> bool:
        """Whether all the sound so far was dealt with in so many seconds."""
        deadline = time.monotonic() + seconds
        return all(worker.wait(max(0.0, deadline - time.monotonic())) for worker in self._workers())

    def _workers(self, language: str | None = None) -> list[Worker[Any]]:
        """In the order in which work passes through them."""
        codes = [language] if language else self.languages
        return [self.recognition.worker, *(self.languages[code].worker for code in codes)]

    def save_transcripts(self) -> None:
        for code, transcript in self.transcripts.items():
            write_text(self.folder / f"{code}.txt", transcript.as_text())
            write_text(self.folder / f"{code}.vtt", transcript.as_webvtt())

    def close(self) -> None:
        for worker in self._workers() if self._is_started else ():
            worker.close()
        self.journal.close()
