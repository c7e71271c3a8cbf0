"""Writing files so that nothing is lost: a kill or a full disk leaves the old one or the new one,
never half, and no input is written over."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError, check_format


def check_output(path: Path, *inputs: str | Path | int | None) -> None:
    """Refuse a folder, and any of ``inputs``: files, folders or file descriptors."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    for other in inputs if path.is_file() else ():
        with suppress(OSError):
            if other is not None and any(
                os.path.samestat(os.stat(other), own.stat())  # noqa: PTH116
                for own in (path, path.resolve().parent)
            ):
                raise InputError(f"{path}: is read too, and would be lost; name another output")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to, which becomes ``path`` if the block succeeds.

    A link is followed, and permissions are kept. A pipe or a device is written to as it is.
    """
    check_output(path)
    is_descriptor = path.is_symlink() and path.parts[:2] in (("/", "dev"), ("/", "proc"))
    if is_descriptor or (path.exists() and not path.is_file()):
        yield path
        return
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{real.name}.{os.getpid()}.part")
    try:
        if real.exists():
            if not os.access(real, os.W_OK):
                raise InputError(f"{path}: is read-only")
            draft.touch(0o600)
            shutil.copymode(real, draft)
        yield draft
        draft.replace(real)
    except OSError as error:
        if error.filename in (None, str(draft)):  # a full disk names no file
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def fingerprint(*settings: Any) -> str:
    """For a stamp that says what a folder was made from."""
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: dict[str, Any]) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_versioned(path: Path, known_format: int) -> dict[str, Any]:
    """Read a JSON object of ours, whose key ``format`` is its version."""
    try:
        value = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: is not valid JSON ({error})") from None
    check_format(value.get("format") if isinstance(value, dict) else None, known_format, path)
    return value
