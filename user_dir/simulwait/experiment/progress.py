"""How far the jobs are and how long they will take, read from fairseq's logs."""

import re
import time
from collections.abc import Collection
from pathlib import Path

from simulwait.experiment.job import Job

_POSITION = re.compile(r"epoch (\d+): +(\d+) / (\d+)|end of epoch (\d+)")


def log_tail(path: Path, size: int = 8000) -> str:
    """The last ``size`` bytes of a log, as text. It is empty if there is no log yet."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read().decode(errors="replace")


def _epochs(job: Job) -> tuple[float, float] | None:
    """Those that are done, and those that will be done in all."""
    if not (found := _POSITION.findall(log_tail(job.log))):
        return None
    epoch, update, updates, ended = found[-1]
    done = int(ended) if ended else int(epoch) - 1 + int(update) / int(updates)
    lengths = [int(length) for _, _, length, _ in found if length]
    limit = job.updates / lengths[-1] if job.updates and lengths else job.epochs
    return done, min(job.epochs, limit)


def _duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


class Progress:
    """Jobs that have not begun are taken to train at the mean pace of those that have."""

    def __init__(self, total: int, slots: int) -> None:
        self._total, self._slots = total, slots
        self._first_seen: dict[Job, tuple[float, float]] = {}
        self._seconds_an_epoch: dict[Job, float] = {}

    def line(self, running: Collection[Job], waiting: Collection[Job]) -> str:
        parts = [f"{self._total - len(running) - len(waiting)} of {self._total} jobs over"]
        left = []
        for job in running:
            if not (position := job.epochs and _epochs(job)):
                parts.append(job.name)
                continue
            epochs, last = position
            since, before = self._first_seen.setdefault(job, (time.monotonic(), epochs))
            if epochs > before:
                self._seconds_an_epoch[job] = (time.monotonic() - since) / (epochs - before)
            parts.append(f"{job.name}: epoch {epochs:.1f} of {round(last, 1):g}")
            if job in self._seconds_an_epoch:
                left.append((last - epochs) * self._seconds_an_epoch[job])
                parts[-1] += f", {_duration(left[-1])} left"
        if left:
            pace = sum(self._seconds_an_epoch.values()) / len(self._seconds_an_epoch)
            work = sum(left) + pace * sum(job.epochs for job in waiting)
            parts.append(f"in all about {_duration(max(work / self._slots, *left))} left")
        return " | ".join(parts)
