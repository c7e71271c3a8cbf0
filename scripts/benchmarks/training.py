"""Training, through fairseq's own Trainer.

Each contender has a process, so that its memory is its own. They take turns at the same batches,
so that a machine whose speed drifts slows all alike.
"""

import logging
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks.harness import Row, Setup, compare, peak_megabytes, process, timed
from simulwait.experiment import USER_DIR
from simulwait.networks.checkpoint import read_checkpoint
from simulwait.networks.kernels.hardware import has_bf16

_COMMON = "--batch-size 64 --clip-norm 5 --lr 1e-3 --dropout 0.3 --num-workers 0"
PLUGIN = "--task simul_translation --optimizer fused_adam"
WAITK = f"{PLUGIN} --arch lstm_waitk --waitk 3"
CTC_WAIT = f"{PLUGIN} --arch lstm_ctc_wait --criterion ctc_wait"
PEER = "--arch lstm --encoder-layers 2 --decoder-layers 2 --optimizer adam"
_WARM_UP = 3

_trainer: Any = None
_batches: Any = None


class Speed(NamedTuple):
    tokens: float  # target tokens a second
    megabytes: float


def arguments(setup: Setup, data: Path, flags: str) -> list[str]:
    plugin = ["--user-dir", str(USER_DIR)] * (PLUGIN in flags)
    device = ["--cpu"] * (setup.device == "cpu") + ["--distributed-world-size", "1"]
    return [str(data), *plugin, *device, *f"{_COMMON} {flags}".split(), *setup.size]


def _start(argv: list[str]) -> None:
    from fairseq import options, tasks
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf
    from fairseq.trainer import Trainer

    global _trainer, _batches
    logging.disable(logging.WARNING)
    sys.argv[1:] = argv
    cfg = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
    torch.manual_seed(1)
    task = tasks.setup_task(cfg.task)
    task.load_dataset("valid")
    model = task.build_model(cfg.model)
    _trainer = Trainer(cfg, task, model, task.build_criterion(cfg.criterion))
    _batches = _trainer.get_train_iterator(1).next_epoch_itr(shuffle=True)


def _update() -> tuple[float, float]:
    batch = next(_batches)
    return timed(_trainer.train_step, [batch])[0], batch["ntokens"]


def race(contenders: dict[str, list[str]], rounds: int) -> dict[str, Speed]:
    """``contenders`` maps a name to arguments of fairseq-train."""
    with ExitStack() as stack:
        calls = {name: stack.enter_context(process()) for name in contenders}
        totals = {name: torch.zeros(2, dtype=torch.float64) for name in contenders}
        with ThreadPoolExecutor() as starts:
            list(starts.map(lambda name: calls[name](_start, contenders[name]), calls))
        for turn in range(-max(min(_WARM_UP, rounds), rounds // 2), rounds):
            for name, call in calls.items():
                totals[name] += torch.tensor(call(_update)) * (turn >= 0)
        return {
            name: Speed(float(total[1] / total[0]), calls[name](peak_megabytes))
            for name, total in totals.items()
        }


def speeds(setup: Setup) -> Iterator[Row]:
    ours = {"fp32": WAITK, "fp32, stock Adam": f"{WAITK} --optimizer adam"}
    if has_bf16(torch.device(setup.device)):
        ours["bf16"] = f"{WAITK} --mixed-bf16"
    if setup.device == "cuda":
        ours |= {"--fp16": f"{WAITK} --fp16", "--amp": f"{WAITK} --amp"}
        ours["fp32, --cuda-graphs"] = f"{WAITK} --cuda-graphs"
        ours["bf16, --cuda-graphs"] = f"{WAITK} --cuda-graphs --mixed-bf16"
    flags = {**ours, "peer": PEER, "ctc": CTC_WAIT}
    found = race({name: arguments(setup, setup.data, f) for name, f in flags.items()}, setup.rounds)
    for name in ours:
        work = f"Training `lstm_waitk`, {name}, against fairseq's `lstm` in fp32"
        yield compare(work, found[name].tokens, found["peer"].tokens, "tokens/s")
        yield compare("… peak memory", found[name].megabytes, found["peer"].megabytes, "MB")
    work = (
        "Time of `lstm_ctc_wait`'s updates, with the control of their lag, against `lstm_waitk`'s"
    )
    yield compare(work, 1e6 / found["ctc"].tokens, 1e6 / found["fp32"].tokens, "µs a token")


def trained(setup: Setup, name: str, flags: str) -> Path:
    """A checkpoint, which is trained only if it is not there yet."""
    folder = setup.out / f"{name}-{setup.device}"
    if not (folder / "checkpoint_best.pt").exists():
        flags += " --no-epoch-checkpoints --log-format simple"
        train = [sys.executable, "-m", "fairseq_cli.train", "--save-dir", str(folder)]
        subprocess.run(
            [*train, *arguments(setup, setup.data, flags)], stdout=sys.stderr, check=True
        )
    return folder / "checkpoint_best.pt"


def one_epoch(setup: Setup, precision: str = "fp32") -> Path:
    """A wait-3 model after one epoch."""
    return trained(
        setup, precision, f"{WAITK} --max-epoch 1" + " --mixed-bf16" * (precision == "bf16")
    )


def losses(setup: Setup) -> Iterator[Row]:
    if has_bf16(torch.device(setup.device)):
        states = (read_checkpoint(one_epoch(setup, precision))[1] for precision in ("bf16", "fp32"))
        mixed, plain = (state["extra_state"]["val_loss"] for state in states)
        yield compare(
            "Dev loss after an epoch in bf16, against ours in fp32", mixed, plain, "bits", 3
        )
