"""Run-time mends to fairseq 0.12.2, each with its reason. No installed file is edited.

The two that must precede ``import fairseq`` are in ``_simulwait_startup``.
"""

import shutil
from pathlib import Path
from typing import Any

import torch
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import FairseqTask
from fairseq.trainer import Trainer

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.models.native.checkpoint import CARD_KEY, PLAIN_CLASSES
from simulwait.text.files import replacing

_load_checkpoint, _load_task_state = Trainer.load_checkpoint, FairseqTask.load_state_dict


def apply() -> None:
    # torch 2.6 and later unpickle only listed classes (fairseq#5610). The check stays on.
    torch.serialization.add_safe_globals(PLAIN_CLASSES)
    distributed_utils._broadcast_object_slow = _broadcast_object
    PathManager.copy = staticmethod(_copy_whole)
    Trainer.load_checkpoint = _load_with_task
    FairseqTask.load_state_dict = _load_into_other_task
    AMPOptimizer.step = _amp_step


def _broadcast_object(obj: Any, src_rank: int, group: Any, dist_device: torch.device) -> Any:
    """fairseq sends a resumed run's state to its workers by ``torch.load``, which refuses it."""
    box = [obj]
    torch.distributed.broadcast_object_list(box, src=src_rank, group=group, device=dist_device)
    return box[0]


def _load_with_task(
    trainer: Any, filename: str, reset_optimizer: bool = False, *args: Any, **kwargs: Any
) -> Any:
    """The trainer saves the task's state, but neither gives it back nor checks it."""
    if hasattr(trainer.task, "begin_training"):
        trainer.task.begin_training(trainer, Path(filename), resuming=not reset_optimizer)
    return _load_checkpoint(trainer, filename, reset_optimizer, *args, **kwargs)


@exit_on_input_error()
def _load_into_other_task(task: Any, state_dict: dict[str, Any]) -> None:
    """Without ``--task``, ``fairseq-generate`` takes its default, and not the checkpoint's."""
    card = state_dict.get(CARD_KEY)
    if card and (card["size"] or card["system"].startswith("fairseq_")):
        raise InputError("this checkpoint needs --task simul_translation")
    _load_task_state(task, state_dict)


def _amp_step(optimizer: Any) -> None:
    """fairseq unscales torch's optimizer and then steps its own wrapper. The scaler takes that for
    another one, and so unscales the gradients a second time."""
    optimizer.scaler.step(optimizer.optimizer)
    optimizer.scaler.update()


def _copy_whole(src_path: str, dst_path: str, overwrite: bool = False) -> bool:
    """fairseq copies over ``checkpoint_last.pt`` in place, so a kill there would ruin the run."""
    with replacing(Path(dst_path)) as draft:
        shutil.copyfile(src_path, draft)
    return True
