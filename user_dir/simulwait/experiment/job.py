"""A job: stock commands that fill one folder, with a stamp that says what the folder holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simulwait.text.files import fingerprint, read_versioned, write_json

STAMP_FORMAT = 1


@dataclass(eq=False)
class Job:
    """One step of a recipe: its commands, its folder and the jobs that it needs."""

    name: str
    folder: Path
    # Called with the device, after the jobs in ``needs`` are done.
    commands: Callable[[str], list[list[str]]]
    # Of all that decides the result except ``epochs``, so that a model can be trained on.
    settings: str
    needs: list["Job"] = field(default_factory=list)
    epochs: int = 0
    finish: Callable[[], None] | None = None
    updates: int = 0  # a limit that may end the training before ``epochs``

    @property
    def log(self) -> Path:
        return self.folder / "job.log"

    @property
    def version(self) -> str:
        """What the jobs that use this one's result add to their own settings."""
        return fingerprint(self.settings, self.epochs)

    def _stamp(self) -> dict[str, Any]:
        path = self.folder / "job.json"
        return read_versioned(path, STAMP_FORMAT) if path.exists() else {}

    def _new_stamp(self, done: bool) -> dict[str, Any]:
        return {
            "format": STAMP_FORMAT,
            "settings": self.settings,
            "epochs": self.epochs,
            "done": done,
        }

    def is_done(self) -> bool:
        return self._stamp().items() >= self._new_stamp(done=True).items()

    def begin(self) -> None:
        """Keep work that can be continued. Anything else is moved aside, never deleted."""
        stamp = self._stamp()
        continues = stamp.get("settings") == self.settings and stamp["epochs"] <= self.epochs
        if not continues and self.folder.is_dir() and any(self.folder.iterdir()):
            names = (f"{self.folder.name}.replaced-{n}" for n in range(1, 1 << 30))
            self.folder.rename(next(p for p in map(self.folder.with_name, names) if not p.exists()))
        write_json(self.folder / "job.json", self._new_stamp(done=False))

    def end(self) -> None:
        if self.finish:
            self.finish()
        write_json(self.folder / "job.json", self._new_stamp(done=True))
