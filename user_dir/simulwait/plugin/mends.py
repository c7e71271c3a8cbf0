"""Run-time mends to fairseq 0.12.2, each with its reason. No installed file is edited.

The two that must precede ``import fairseq`` are in ``_simulwait_startup``.
"""

import shutil
from pathlib import Path
from typing import Any

import torch
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer

from simulwait.checkpoint import PLAIN_CLASSES
from simulwait.files import replacing


_load_checkpoint = Trainer.load_checkpoint


def apply() -> None:
    # torch 2.6 and later unpickle only listed classes (fairseq#5610). The check stays on.
    torch.serialization.add_safe_globals(PLAIN_CLASSES)
    distributed_utils._broadcast_object_slow = _broadcast_object
    PathManager.copy = staticmethod(_copy_whole)
    Trainer.load_checkpoint = _load_with_task


def _broadcast_object(obj: Any, src_rank: int, group: Any, dist_device: torch.device) -> Any:
    """fairseq sends a resumed run's state to its workers by ``torch.load``, which refuses it."""
    box = [obj]
    torch.distributed.broadcast_object_list(box, src=src_rank, group=group, device=dist_device)
    return box[0]


def _load_with_task(
    trainer: Any, filename: str, reset_optimizer: bool = False, *args: Any, **kwargs: Any
) -> Any:
    """The trainer saves the task's state, but does not give it back."""
    if hasattr(trainer.task, "train_on_from") and Path(filename).is_file():
        trainer.task.train_on_from(Path(filename), resuming=not reset_optimizer)
    return _load_checkpoint(trainer, filename, reset_optimizer, *args, **kwargs)


def _copy_whole(src_path: str, dst_path: str, overwrite: bool = False) -> bool:
    """fairseq copies over ``checkpoint_last.pt`` in place, so a kill there would ruin the run."""
    with replacing(Path(dst_path)) as draft:
        shutil.copyfile(src_path, draft)
    return True
