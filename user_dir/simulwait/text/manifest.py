"""What a prepared folder holds beside fairseq's own files."""

from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError
from simulwait.text.files import read_versioned, write_json
from simulwait.text.tagger import Tagger

FORMAT = 1
_NAME, _TAGGER = "simulwait.json", "tagger.json"


def subword_path(folder: Path, language: str) -> Path:
    """The file of a language's SentencePiece model in a prepared folder."""
    return folder / f"spm.{language}.model"


def is_prepared(folder: Path) -> bool:
    """Whether ``simulwait prepare`` has written to this folder."""
    return (folder / _NAME).exists()


def write_tagger(folder: Path, tagger: Tagger | None) -> None:
    """Stores the sentence tagger, or that there is none."""
    write_json(folder / _TAGGER, {"format": FORMAT, "tagger": tagger and tagger.to_json()})


def read_tagger(folder: Path) -> Tagger | None:
    """The folder's sentence tagger, if it has one."""
    stored = (folder / _TAGGER).exists() and read_versioned(folder / _TAGGER, FORMAT)["tagger"]
    return Tagger.from_json(stored) if stored else None


def mark_unfinished(folder: Path) -> None:
    """Marks the folder as half written, until ``write_manifest`` is called."""
    write_json(folder / _NAME, {"format": FORMAT, "complete": False})


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    """Stores the facts about a prepared folder, and marks it as complete."""
    write_json(folder / _NAME, {"format": FORMAT, "complete": True, **facts})


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """None for a folder that ``fairseq-preprocess`` made."""
    if not is_prepared(folder):
        return None
    manifest = read_versioned(folder / _NAME, FORMAT)
    if not manifest["complete"]:
        raise InputError(f"{folder}: `simulwait prepare` did not finish here; run it again")
    return manifest
