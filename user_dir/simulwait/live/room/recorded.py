"""A talk as its folder keeps it: the journal, and the transcripts that are made from that."""

import logging
import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from simulwait.live.room.transcript import Transcript
from simulwait.live.talk.journal import PRIVATE, Journal, Record, write_private
from simulwait.text import languages
from simulwait.text.files import fingerprint


class RecordedTalk:
    """A talk that can be read and saved. If ``folder`` has none, one begins there with ``header``.

    It is in the ``spoken`` language, unless its journal names another.
    """

    def __init__(self, folder: Path, spoken: str, header: Record | None = None) -> None:
        self.folder = folder
        self.journal = Journal(folder, {"talk": secrets.token_hex(8), **(header or {})})
        self.spoken: str = self.journal.header.get("spoken", spoken)
        self.title: str = self.journal.header.get("title", "")
        self.began: float | None = None  # the time of day of the talk's first sound
        self.transcripts: dict[str, Transcript] = {}
        self._written: dict[str, list[str]] = defaultdict(list)  # the hashes that a file has had
        self._saved: list[int] | None = None  # the transcripts' versions when they were saved
        with ExitStack() as failure:
            failure.callback(self.journal.close)
            for number, offset, record in self.journal.records():
                try:
                    self._replay(record, offset)
                except (LookupError, TypeError):
                    raise self.journal.damaged(number) from None
            self._make_private()
            failure.pop_all()

    def _replay(self, record: Record, offset: int) -> None:
        if "language" in record:
            self._transcript_in(record["language"]).apply(record, offset)
        self._apply(record)

    def _apply(self, record: Record) -> None:
        if record["type"] == "source":
            self.spoken, self.began = record["spoken"], record["began"]
        elif record["type"] == "title":
            self.title = record["title"]
        elif record["type"] == "saved":
            self._written[record["file"]].append(record["hash"])

    def _record(self, kind: str, **fields: Any) -> None:
        self.journal.append(record := {"type": kind, **fields})
        self._apply(record)

    def _transcript_in(self, code: str) -> Transcript:
        if code not in self.transcripts:
            self.transcripts[code] = Transcript(self.journal, code)
        return self.transcripts[code]

    def _make_private(self) -> None:
        """Release 0.3 left its files open to every user of the machine."""
        if self.journal.path.stat().st_mode & 0o004:
            for path in self.journal.path, *(self.folder / name for name, _ in self._files()):
                with suppress(OSError):
                    path.chmod(path.stat().st_mode & PRIVATE)

    @property
    def offered(self) -> list[str]:
        """The languages in which the talk can be read. The spoken one comes last."""
        return sorted(self.transcripts, key=lambda code: (code == self.spoken, code))

    def state(self, language: str | None = None) -> str:
        """How the talk stands, in one language or in all."""
        return "ended"

    def is_failing(self, language: str) -> bool:
        """Whether the last words could not be translated into this language."""
        return False

    def transcript(self, tag: str) -> Transcript | None:
        """The transcript in a language, by any of its tags: ``en`` also finds ``en-US``."""
        language = languages.stated(tag)
        code = (
            tag
            if tag in self.transcripts
            else language and languages.find(language, self.transcripts)
        )
        return self.transcripts[code] if code else None

    def rename(self, title: str) -> None:
        self._record("title", title=title)

    def _files(self) -> Iterator[tuple[str, str]]:
        for code, transcript in self.transcripts.items():
            yield f"{code}.txt", transcript.as_text()
            yield f"{code}.vtt", transcript.as_webvtt()

    def _note_unchanged_files(self) -> None:
        """The journal may lack a file's hash. A file that equals its transcript is still ours."""
        for name, text in self._files():
            if (path := self.folder / name).is_file() and _hash_of(path) == fingerprint(text):
                self._written[name].append(fingerprint(text))

    def save_transcripts(self) -> None:
        """Writes the transcripts that have changed. A file that somebody has edited is kept."""
        versions = [transcript.snapshot.version for transcript in self.transcripts.values()]
        if versions != self._saved:
            for name, text in self._files():
                self._save(self.folder / name, text)
            self._saved = versions

    def _save(self, usual: Path, text: str) -> None:
        written, new = self._written[usual.name], fingerprint(text)
        if usual.exists() and written[-1:] == [new]:
            return
        others = (usual.with_suffix(f".{number}{usual.suffix}") for number in count(2))
        path = next(
            path
            for path in chain([usual], others)
            if not path.exists() or (os.access(path, os.W_OK) and _hash_of(path) in [*written, new])
        )
        write_private(path, text)
        self._record("saved", file=usual.name, hash=new)
        if path != usual:
            message = "%s has been edited, so it is kept; the room's own transcript is in %s"
            logging.getLogger(__name__).warning(message, usual, path.name)

    def close(self) -> None:
        self.journal.close()


def _hash_of(path: Path) -> str:
    return fingerprint(path.read_text("utf-8", errors="surrogateescape"))
