"""The paper's learning-rate rule: decay after each epoch whose validation loss rose."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.fairseq_plugin.config import flag


@dataclass
class DecayOnRiseConfig(FairseqDataclass):
    """The flags of ``--lr-scheduler decay_on_rise``."""

    lr_shrink: float = flag(2**-0.5, "factor on the rate when the validation loss has risen")
    lr: list[float] = II("optimization.lr")
    task_name: Any = II("task._name")


@register_lr_scheduler("decay_on_rise", dataclass=DecayOnRiseConfig)
class DecayOnRise(FairseqLRScheduler):
    """The rate is multiplied by ``--lr-shrink`` for each rise from one epoch to the next."""

    @exit_on_input_error()
    def __init__(self, cfg: DecayOnRiseConfig, optimizer: Any) -> None:
        super().__init__(cfg, optimizer)
        if len(cfg.lr) != 1:
            raise InputError("--lr-scheduler decay_on_rise takes a single --lr")
        if cfg.task_name != "simul_translation":
            raise InputError("--lr-scheduler decay_on_rise needs --task simul_translation")
        # By epoch, filled in by the task. fairseq hands a scheduler the checkpoint metric, which
        # may be BLEU, and does so after saving, so that a resumed run would miss one epoch.
        self.validation_losses: dict[int, float] = {}
        self.optimizer.set_lr(cfg.lr[0])

    def state_dict(self) -> dict[str, Any]:
        return {"validation_losses": dict(self.validation_losses)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.validation_losses.update(state_dict.get("validation_losses", {}))

    def step_begin_epoch(self, epoch: int) -> None:
        losses = [loss for when, loss in sorted(self.validation_losses.items()) if when < epoch]
        rises = sum(after > before for before, after in pairwise(losses))
        self.optimizer.set_lr(self.cfg.lr[0] * self.cfg.lr_shrink**rises)

    def step(self, epoch: int, val_loss: float | None = None) -> None:
        if val_loss is not None:  # so that --stop-min-lr sees the coming epoch's rate
            self.step_begin_epoch(epoch + 1)
