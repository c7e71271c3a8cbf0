"""What a prepared folder holds beside fairseq's own files."""

from pathlib import Path
from typing import Any

from simulwait.errors import InputError
from simulwait.files import read_versioned, write_json

FORMAT = 1
_NAME = "simulwait.json"


def subword_path(folder: Path, language: str) -> Path:
    return folder / f"spm.{language}.model"


def mark_unfinished(folder: Path) -> None:
    write_json(folder / _NAME, {"format": FORMAT, "complete": False})


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    write_json(folder / _NAME, {"format": FORMAT, "complete": True, **facts})


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """None for a folder that ``fairseq-preprocess`` made."""
    if not (folder / _NAME).exists():
        return None
    manifest = read_versioned(folder / _NAME, FORMAT)
    if not manifest["complete"]:
        raise InputError(f"{folder}: `simulwait prepare` did not finish here; run it again")
    return manifest
