"""A talk's record on disk: a file of JSON lines that only grows. docs/room.md lists the records."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock, Timeout

from simulwait.core.errors import InputError, check_format
from simulwait.text.files import replacing

FORMAT = 1
PRIVATE = 0o600  # the mode of a file that only its owner can read
Record = dict[str, Any]


def _line(record: Record) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"


def write_private(path: Path, text: str) -> None:
    """Replaces a file with a text, whole or not at all. Only its owner can read a new file."""
    with replacing(path) as draft:
        draft.touch(PRIVATE)
        draft.write_text(text, encoding="utf-8")


class Journal:
    """A talk's record on disk.

    Opens the journal in ``folder``, or begins one with ``header``. Any thread may use it.

    Go through ``records`` once before the first ``append``. A record is known by its offset.
    """

    def __init__(self, folder: Path, header: Record) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file; name a folder for the talk's record")
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / "journal.jsonl"
        # The system frees this lock when its process dies, so a killed room leaves none behind.
        self._owner = FileLock(folder / "journal.lock", thread_local=False)
        try:
            self._owner.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{folder}: another room is recording there; stop it, or name another folder"
            ) from None
        if not self.path.exists() or not self.path.stat().st_size:
            write_private(self.path, _line({"format": FORMAT, **header}).decode())
        self._file, self._lock = self.path.open("r+b", buffering=0), Lock()
        self._size = 0  # bytes in the file
        self._unwritten = bytearray()  # what a full disk has not taken yet
        try:
            with self.path.open("rb") as file:
                self.header = self._parse(file.readline(2**26), 1)
            check_format(self.header.get("format"), FORMAT, self.path)
        except InputError:
            self.close()
            raise

    def _parse(self, line: bytes, number: int) -> Record:
        with suppress(ValueError):
            if isinstance(record := json.loads(line), dict):
                return record
        raise self.damaged(number)

    def damaged(self, number: int) -> InputError:
        return InputError(
            f"{self.path}:{number}: is not a record of a talk; mend or delete that line, or name "
            "another folder"
        )

    def records(self) -> Iterator[tuple[int, int, Record]]:
        """Each record after the header, with its line number and its offset."""
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    try:
                        self._parse(line, number)
                    except InputError:  # The writer was killed in the middle of this line.
                        self._file.truncate(self._size)
                        return
                    self._unwritten += b"\n"
                offset, self._size = self._size, self._size + len(line)
                if number > 1 and line.strip():
                    yield number, offset, self._parse(line, number)

    def append(self, record: Record) -> int:
        """On a full disk the talk goes on, and its records wait in memory until there is room."""
        with self._lock:
            offset, was_failing = self._size + len(self._unwritten), len(self._unwritten) > 1
            self._unwritten += _line(record)
            try:
                self._write()
            except OSError as error:
                if not was_failing:
                    message = "%s: %s; the talk is kept in memory until it can be written"
                    logging.getLogger(__name__).warning(message, self.path, error.strerror)
            return offset

    def _write(self) -> None:
        while self._unwritten:
            self._file.seek(self._size)
            written = self._file.write(self._unwritten)
            self._size += written
            del self._unwritten[:written]

    def flush(self) -> None:
        """Tries again to write the records that wait in memory."""
        with self._lock, suppress(OSError):
            self._write()

    @property
    def is_failing(self) -> bool:
        """Whether any record is only in memory."""
        with self._lock:
            return len(self._unwritten) > 1

    def copy_to(self, path: Path) -> None:
        """Writes the whole journal to another file, with the records that wait in memory."""
        with self._lock:
            path.write_bytes(self.path.read_bytes()[: self._size] + self._unwritten)

    def sync(self) -> None:
        """``append`` is enough to survive a kill. This also survives a loss of power."""
        with suppress(OSError):
            os.fsync(self._file.fileno())

    def read(self, offset: int) -> Record:
        with self._lock:
            self._file.seek(offset)
            line = b""
            while b"\n" not in line and (part := self._file.read(1024)):
                line += part
            if b"\n" not in line:
                line += self._unwritten[max(0, offset - self._size) :]
        return json.loads(line.partition(b"\n")[0])

    def close(self) -> None:
        self._file.close()
        self._owner.release()
