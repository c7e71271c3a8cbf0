"""Runs jobs side by side, one to a core or a GPU. A failure stops only the jobs that need it."""

import os
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from simulwait.core.errors import InputError
from simulwait.experiment.job import Job
from simulwait.experiment.progress import Progress, log_tail

_POLL_SECONDS, _PROGRESS_SECONDS = 0.2, 30


@dataclass(frozen=True, eq=False)
class Slot:
    """A place for one job at a time: a core or a GPU."""

    device: str
    environment: dict[str, str]


def make_slots(device: str, count: int | None, threads: int) -> list[Slot]:
    """By default one for each GPU, or for each ``threads`` cores."""
    shared = {"OMP_NUM_THREADS": str(threads), "PYTHONUTF8": "1"}
    if device == "cpu":
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        return [Slot("cpu", shared) for _ in range(count or max(1, cores // threads))]
    import torch

    if not (found := torch.cuda.device_count()):
        raise InputError("--device cuda: torch sees no GPU")
    cards = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(found)))).split(",")
    return [
        Slot("cuda", {**shared, "CUDA_VISIBLE_DEVICES": cards[n % found]})
        for n in range(count or found)
    ]


def _say(line: str) -> None:
    print(line, flush=True)


def _work(job: Job, slot: Slot) -> Generator[None, None, None]:
    """Does one job, yielding whenever it has to wait. Closing it stops the job's processes."""
    job.folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(job.folder.with_name(f".{job.folder.name}.lock"))
    while not lock.is_locked:  # another `simulwait run` may be at the same job
        with suppress(Timeout):
            lock.acquire(blocking=False)
        if not lock.is_locked:
            yield
    try:
        if job.is_done():
            return
        job.begin()
        for command in job.commands(slot.device):
            _say(shlex.join(command))
            yield from _execute(command, slot, job.log)
        job.end()
    finally:
        lock.release()


def _execute(command: list[str], slot: Slot, log: Path) -> Iterator[None]:
    # The programs beside this Python come first, whether or not its environment is activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    with log.open("ab") as output:
        # The guard stops the command when its standard input closes: when we say so, or die.
        guard = subprocess.Popen(
            [sys.executable, "-I", str(Path(__file__).with_name("guard.py")), *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env={**os.environ, **slot.environment, "PATH": path},
            start_new_session=True,
        )
    with guard:
        while guard.poll() is None:
            yield
    if guard.returncode:
        last = log_tail(log).strip().rpartition("\n")[2]
        raise InputError(f"{command[0]} ended with status {guard.returncode}: {last} (see {log})")


def run_jobs(jobs: list[Job], slots: list[Slot]) -> list[Job]:
    """Run, in order, those of ``jobs`` that are not done. Return those that still are not."""
    waiting = [job for job in jobs if not job.is_done()]
    running: dict[Job, tuple[Slot, Generator[None, None, None]]] = {}
    failed: list[Job] = []
    progress, reported = Progress(len(waiting), len(slots)), time.monotonic()
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while waiting or running:
            for job in list(waiting):
                free = [slot for slot in slots if all(slot is not s for s, _ in running.values())]
                if any(need in failed for need in job.needs):
                    _say(f"# skipped: {job.name}")
                    failed.append(job)
                    waiting.remove(job)
                elif free and not any(need in waiting or need in running for need in job.needs):
                    running[job] = free[0], _work(job, free[0])
                    waiting.remove(job)
            for job, (_, work) in list(running.items()):
                try:
                    next(work)
                except StopIteration:
                    _say(f"# done: {job.name}")
                    del running[job]
                except (InputError, OSError) as error:
                    _say(f"# FAILED: {job.name}: {error}")
                    failed.append(job)
                    del running[job]
            if time.monotonic() - reported > _PROGRESS_SECONDS:
                _say(f"# {progress.line(running, waiting)}")
                reported = time.monotonic()
            time.sleep(_POLL_SECONDS)
    finally:
        for _, work in running.values():
            work.close()
        signal.signal(signal.SIGTERM, previous)
    return failed
