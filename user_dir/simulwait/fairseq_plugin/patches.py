"""Run-time patches to fairseq 0.12.2, each with its reason. No installed file is edited.

Those that fairseq needs even without ``--user-dir`` are in ``_simulwait_startup``.
"""

import shutil
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import FairseqTask
from fairseq.trainer import Trainer
from omegaconf import open_dict

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.fairseq_plugin.task import SimulTranslationTask
from simulwait.networks.checkpoint import CARD_KEY
from simulwait.text.files import replacing

_load_checkpoint, _load_task_state = Trainer.load_checkpoint, FairseqTask.load_state_dict
_upgrade_state = checkpoint_utils._upgrade_state_dict
# fairseq resumes only under the class name that it has stored. Before format 4, these differed.
_OLD_CRITERIA = {
    "ExactCtcWaitCriterion": "CtcWaitCriterion",
    "CtcWaitCriterion": "RolloutCriterion",
}


def apply() -> None:
    """Puts the patches in place, in the fairseq that is imported."""
    distributed_utils._broadcast_object_slow = _broadcast_object
    PathManager.copy = staticmethod(_copy_whole)
    Trainer.load_checkpoint = _load_with_task
    FairseqTask.load_state_dict = _load_into_other_task
    AMPOptimizer.step = _amp_step
    checkpoint_utils._upgrade_state_dict = _migrate


def _migrate(state: dict[str, Any]) -> Any:
    """Brings one of our older checkpoints up to date, in memory."""
    card = (state.get("task_state") or {}).get(CARD_KEY)
    if card and card["format"] < 4:
        with open_dict(state["cfg"]["task"]) as task:
            task.pop("criterion_name", None)
        for entry in state["optimizer_history"]:
            name = entry["criterion_name"]
            entry["criterion_name"] = _OLD_CRITERIA.get(name, name)
        if entry["criterion_name"] == "RolloutCriterion":  # Format 1 called it ctc_wait.
            state["cfg"]["criterion"]["_name"] = "ctc_wait_rollout"
    return _upgrade_state(state)


def _broadcast_object(obj: Any, src_rank: int, group: Any, dist_device: torch.device) -> Any:
    """fairseq sends a resumed run's state to its workers by ``torch.load``, which refuses it."""
    box = [obj]
    torch.distributed.broadcast_object_list(box, src=src_rank, group=group, device=dist_device)
    return box[0]


def _load_with_task(
    trainer: Any, filename: str, reset_optimizer: bool = False, *args: Any, **kwargs: Any
) -> Any:
    """The trainer saves the task's state, but neither gives it back nor checks it."""
    if isinstance(trainer.task, SimulTranslationTask):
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
