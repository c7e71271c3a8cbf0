"""What CTC-wait's exact loss costs: a whole training, and the memory of a large batch."""

import shutil
from collections.abc import Iterator

import torch

from benchmarks.harness import Row, Setup, compare, in_new_process, peak_megabytes, timed
from benchmarks.training import CTC_WAIT, WAITK, trained
from simulwait.networks.losses.ctc_wait import Batch, Sample, sampled_terms
from simulwait.networks.losses.lattice import lateness
from simulwait.networks.lstm import GatedLstm, LstmSize

_PAIRS, _PIECES, _TYPES = 64, 60, 8000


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


def whole_training(setup: Setup) -> Iterator[Row]:
    seconds = []
    for flags in CTC_WAIT, WAITK:
        shutil.rmtree(setup.out / f"whole-{setup.device}", ignore_errors=True)
        seconds.append(timed(trained, setup, "whole", f"{flags} --max-epoch 1")[0])
    yield compare(
        "An epoch of `lstm_ctc_wait` with its validation, against `lstm_waitk`", *seconds, "s"
    )
