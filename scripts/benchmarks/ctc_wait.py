"""What CTC-wait's exact loss costs: a whole training, and the memory of a large batch."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch

from benchmarks.harness import Row, Setup, compare, in_new_process, peak_megabytes
from benchmarks.training import CTC_WAIT, WAITK, arguments
from simulwait.networks.checkpoint import CPU_TIME_KEY, read_checkpoint
from simulwait.networks.losses.ctc_wait import Batch, Sample, sampled_terms
from simulwait.networks.losses.lattice import lateness
from simulwait.networks.lstm import GatedLstm, LstmSize

_PAIRS, _PIECES, _TYPES = 64, 60, 8000
_CUDA_BRANCHES = Path(__file__).with_name("cuda_branches")
_SMALL = "--encoder-embed-dim 64 --decoder-embed-dim 64 --lr 1e-2"


def _memory(device: str, summed: int) -> float:
    model = GatedLstm(LstmSize(_TYPES, _TYPES)).to(device)
    batch = Batch(*torch.randint(4, _TYPES, (3, _PAIRS, _PIECES + 1), device=device))
    sample = Sample(torch.rand_like(batch.target.float()), torch.arange(summed, device=device))
    costs = 0.1 * lateness(batch.source, batch.target)
    sum(sampled_terms(model, batch, costs, sample=sample).terms).backward()
    return peak_megabytes()


def memory(setup: Setup) -> Iterator[Row]:
    work = f"Peak memory of `ctc_wait` on {_PAIRS} pairs of {_PIECES} × {_PIECES}, {_TYPES:,} types"
    for name, summed in ("by default", 1), ("with `--lattice-cells inf`", _PAIRS):
        yield compare(f"{work}, {name}", in_new_process(_memory, setup.device, summed), 4000, "MB")


def _epoch(setup: Setup, flags: str, counting: bool) -> float:
    """The CPU seconds of an epoch with its validation or, along the CUDA branches and at a tiny
    size, its host synchronisations. Neither includes the start of the program."""
    with tempfile.TemporaryDirectory(dir=setup.out) as name:
        folder, more, environment = Path(name), [], dict(os.environ)
        if counting:
            more = ["--cpu", "--user-dir", str(_CUDA_BRANCHES), *_SMALL.split()]
            environment["SIMULWAIT_COUNT"] = str(folder / "count")
        train = [sys.executable, "-m", "fairseq_cli.train", "--save-dir", name, "--max-epoch", "1"]
        command = [*train, *arguments(setup, setup.data, flags), *more]
        subprocess.run(command, stdout=sys.stderr, check=True, env=environment)
        if counting:
            return int((folder / "count").read_text())
        return read_checkpoint(folder / "checkpoint_last.pt")[1]["task_state"][CPU_TIME_KEY]


def whole_training(setup: Setup) -> Iterator[Row]:
    """The contenders run side by side, so that a machine whose speed drifts slows all alike."""
    contenders = {"paper": CTC_WAIT, "free": f"{CTC_WAIT} --pace free", "wait-k": WAITK}
    for counting, unit in (False, "CPU s"), (True, "synchronisations"):
        with ThreadPoolExecutor() as pool:
            results = pool.map(partial(_epoch, setup, counting=counting), contenders.values())
        found = dict(zip(contenders, results, strict=True))
        for pace in "paper", "free":
            work = f"An epoch of `ctc_wait --pace {pace}` with its validation, against `lstm_waitk`"
            yield compare(work, found[pace], found["wait-k"], unit)
