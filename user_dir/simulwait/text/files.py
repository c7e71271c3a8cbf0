"""Writes files so that nothing is lost.

A kill or a full disk leaves the old file or the new one, and no input is written over.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from simulwait.core.errors import InputError, check_format


def check_output(path: Path, *inputs: str | Path | int | None) -> None:
    """Refuses a path that cannot be written, or that is one of ``inputs``, before any work.

    An input is a file, a folder or a file descriptor.
    """
    _check_kind(path)
    for other in inputs if path.is_file() else ():
        with suppress(OSError):
            if other is not None and any(
                os.path.samestat(os.stat(other), place.stat())  # noqa: PTH116
                for place in (path, path.resolve().parent)
            ):
                raise InputError(f"{path}: is read too, and would be lost; name another output")
    if is_device(path):
        return
    real = path.resolve()
    probe = _draft(next(folder for folder in real.parents if folder.exists()) / real.name)
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None


def _check_kind(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: is read-only")


def is_device(path: Path) -> bool:
    """Whether the path is a pipe, a device or a descriptor, which cannot be replaced."""
    is_descriptor = path.is_symlink() and path.parts[:2] in (("/", "dev"), ("/", "proc"))
    return is_descriptor or (path.exists() and not path.is_file())


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.part")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to, which becomes ``path`` if the block succeeds.

    A link is followed, and permissions are kept. A pipe or a device is written to as it is.
    """
    _check_kind(path)
    if is_device(path):
        yield path
        return
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(real)
    try:
        if real.exists():
            draft.touch(0o600)
            shutil.copymode(real, draft)
        yield draft
        draft.replace(real)
    except OSError as error:
        if error.filename in (None, str(draft)):  # The error of a full disk names no file.
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def part_of(path: Path) -> Path:
    """Where an output grows until it is whole: F.part.srt for F.srt. A device is its own part."""
    if is_device(path):
        return path
    real = path.resolve() if path.is_symlink() else path
    return real.with_name(f"{real.stem}.part{path.suffix}")


def begin_part(path: Path) -> Path:
    """Makes the output's part, which is empty and has the permissions of any older output."""
    if (part := part_of(path)) != path:
        with replacing(part) as draft:
            draft.touch()
            if path.exists():
                shutil.copymode(path, draft)
    return part


def end_part(path: Path, is_whole: bool) -> None:
    """A whole part takes the output's place. Of any other that is not empty, the user is told."""
    if (part := part_of(path)) == path:
        return
    if is_whole:
        part.replace(path.resolve())
    elif part.stat().st_size:
        older = f", and {path} is left as it was" if path.exists() else ""
        print(f"simulwait: the unfinished output is in {part}{older}", file=sys.stderr)
    else:
        part.unlink()


class GrowingFile:
    """A file that is whole after each ``write``, at a cost that does not grow with its size.

    An older file at the path stays until the first ``write``.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._settled = self._size = 0  # bytes

    def write(self, settled: str, tail: str = "") -> None:
        """Appends the ``settled`` text. The ``tail`` follows it until the next call replaces it."""
        data = (settled + tail).encode()
        if self._file is None and is_device(self._path):
            self._file, self._size = self._path.open("ab"), -1
        if self._file is None:
            with replacing(self._path) as draft:
                draft.write_bytes(data)
            self._file = self._path.open("r+b")
        elif self._size < 0:  # What a pipe was given cannot be taken back, so it gets no tail.
            self._file.write(settled.encode())
            self._file.flush()
            return
        else:
            # Blank lines cover a longer old tail, in case the program is killed before it is cut.
            self._file.seek(self._settled)
            self._file.write(data.ljust(self._size - self._settled, b"\n"))
            self._file.truncate(self._settled + len(data))
        self._settled, self._size = self._settled + len(settled.encode()), self._settled + len(data)

    def close(self) -> None:
        if self._file:
            self._file.close()


def fingerprint(*settings: Any) -> str:
    """Returns a short hash, with which a folder records what it was made from."""
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]


def write_text(path: Path, text: str) -> None:
    """Replaces a file with a text in UTF-8, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: dict[str, Any]) -> None:
    """Replaces a file with a JSON object, whole or not at all."""
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_versioned(path: Path, known_format: int) -> dict[str, Any]:
    """Read a JSON object of ours, whose key ``format`` is its version."""
    try:
        value = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: is not valid JSON ({error})") from None
    check_format(value.get("format") if isinstance(value, dict) else None, known_format, path)
    return value
