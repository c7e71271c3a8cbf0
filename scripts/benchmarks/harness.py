"""What every part of the benchmark needs: the data, a clock, and processes of its own."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from simulwait import cli
from simulwait.text.reading import read_lines

Row = tuple[str, str, str, str]  # work, ours, peer, ratio


@dataclass
class Setup:
    corpus: Path
    out: Path
    device: str
    rounds: int
    size: list[str]

    def __post_init__(self) -> None:
        self.data = self.out / "data"
        if not (self.data / "simulwait.json").exists():
            in_new_process(prepare, self.corpus / "train", self.corpus / "dev", self.data)

    def lines(self, name: str) -> list[str]:
        return read_lines(self.corpus / name)


def prepare(train: Path, valid: Path, out: Path, *flags: str) -> None:
    splits = "--train", str(train), "--valid", str(valid)
    with redirect_stdout(sys.stderr):
        cli.main(["prepare", "-s", "en", "-t", "ja", *splits, "--out", str(out), *flags])


def timed(work: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    """Seconds, until a GPU too is done, and the result."""
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    start = time.perf_counter()
    result = work(*args)
    wait()
    return time.perf_counter() - start, result


def peak_megabytes(pid: int | None = None) -> float:
    """Of this process: reserved on the GPU if it has used one, and otherwise resident. Linux can
    also tell another process's."""
    if torch.cuda.is_initialized() and not pid:
        return torch.cuda.max_memory_reserved() / 1e6  # fairseq resets the peak in use
    status = Path(f"/proc/{pid or 'self'}/status")  # unlike getrusage, without the parent's peak
    if status.exists() or pid:
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def resident_megabytes() -> float:
    """Of this process now, on Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


@contextmanager
def process() -> Iterator[Callable[..., Any]]:
    """Yields ``call(function, *args)``, which runs in one process that is kept between calls."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


def in_new_process(function: Callable[..., Any], *args: Any) -> Any:
    with process() as call:
        return call(function, *args)


def compare(work: str, ours: float, peer: float, unit: str, digits: int = 0) -> Row:
    ratio = f"{ours / peer:.2f}" if peer else ""
    return work, f"{ours:,.{digits}f} {unit}", f"{peer:,.{digits}f} {unit}", ratio
