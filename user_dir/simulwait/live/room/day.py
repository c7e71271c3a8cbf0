"""The talks of one room, which follow each other in one folder. Any thread may call a ``Day``."""

import logging
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from simulwait.core.errors import InputError
from simulwait.live.room.recorded import RecordedTalk
from simulwait.live.room.room import Room
from simulwait.live.room.terms import in_language
from simulwait.live.talk.assembly import TalkOptions, assemble
from simulwait.text import languages
from simulwait.text.files import fingerprint

_LAST_WORDS = 60.0  # seconds for which a new talk waits for the translations of the one before


class Models(NamedTuple):
    """What a talk in one spoken language runs with, and what could not be loaded for it."""

    options: TalkOptions
    lacks: tuple[str, ...] = ()


class Day:
    """A room's talks, by their numbers. The last one is the ``room``, and the others have ended.

    The first talk is kept in ``folder`` itself, and is in the ``spoken`` language. Each later one
    has a folder in that, such as ``talk-2``. Nothing is heard before ``start``.
    """

    def __init__(self, folder: Path, spoken: str, clock: Callable[[], float] = time.time) -> None:
        self.folder, self._clock, self._lock = folder, clock, Lock()
        self.on_change: Callable[[str], None] = lambda language: None
        self._is_over = False
        names = (path.parent.name for path in folder.glob("talk-*/journal.jsonl"))
        later = sorted(int(name[5:]) for name in names if re.fullmatch("talk-[1-9][0-9]*", name))
        *earlier, last = dict.fromkeys([1, *later])
        self.talks: dict[int, RecordedTalk] = {}
        with ExitStack() as failure:
            failure.callback(self.close)
            for number in earlier:
                self.talks[number] = RecordedTalk(self._folder_of(number), spoken)
            self.talks[last] = Room(self._folder_of(last), spoken, clock)
            failure.pop_all()

    def _folder_of(self, number: int) -> Path:
        return self.folder if number == 1 else self.folder / f"talk-{number}"

    @property
    def number(self) -> int:
        """The number of the current talk."""
        return max(self.talks)

    @property
    def room(self) -> Room:
        """The current talk."""
        room = self.talks[self.number]
        assert isinstance(room, Room)
        return room

    @property
    def version(self) -> str:
        """A hash that changes when a page must look at the room's talks and languages again."""
        room = self.room
        return fingerprint(room.journal.header.get("talk"), room.title, room.offered)

    def start(self, load: Callable[[str], Models]) -> None:
        """Goes on with the current talk. ``load`` gives the models for a spoken language."""
        self._load = load
        self._start(self.room, load(self.room.spoken))

    def _start(self, room: Room, models: Models) -> None:
        self.models = models
        for lack in models.lacks:
            logging.getLogger(__name__).warning("%s", lack)
        room.on_change = lambda language: self.on_change(language)
        room.start(models.options)

    def new_talk(self, title: str, spoken: str | None = None) -> None:
        """Ends the current talk, and begins the next. Loading a language may take minutes."""
        if not self._lock.acquire(blocking=False):
            raise InputError("a new talk is being prepared already")
        try:
            old = self.room
            language = languages.named(spoken or old.spoken)
            same = (code for code in old.offered if languages.named(code) == language)
            spoken = next(same, language.tag)
            models = self.models if spoken == old.spoken else self._load(spoken)
            assemble(models.options.only_hearing())  # The recogniser may not know the language.
            old.command("end")
            if not old.wait(_LAST_WORDS) or self._is_over:
                raise InputError("the last talk is still being translated; try again")
            terms = in_language(old.terms, old.spoken, spoken)
            header, number = {"title": title, "spoken": spoken, "terms": terms}, self.number + 1
            room = Room(self._folder_of(number), spoken, self._clock, header)
            old.stop()
            self._start(room, models)
            self.talks = self.talks | {number: room}
        except OSError as error:
            raise InputError(f"the new talk cannot begin ({error.strerror or error})") from None
        finally:
            self._lock.release()

    def end(self) -> None:
        """The room is being stopped, so its open sentence ends, and no talk may begin."""
        self._is_over = True
        self.room.end_source()

    def save(self, is_last: bool = False) -> list[str]:
        """Writes what the disk lacks: any journal's rest, and the transcripts of the talks that
        have ended, or with ``is_last`` of all. Returns why any transcript cannot be written."""
        problems = []
        for talk in self.talks.values():
            talk.journal.flush()
            try:
                if is_last or talk.state() == "ended":
                    talk.save_transcripts()
            except OSError as error:
                problems.append(f"{error.filename}: cannot be written ({error.strerror})")
        return problems

    def close(self) -> None:
        for talk in self.talks.values():
            talk.close()
