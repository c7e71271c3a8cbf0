"""What our criteria share: the hooks that the task calls, and state that a checkpoint keeps."""

import math
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from fairseq import metrics
from fairseq.criterions import FairseqCriterion
from fairseq.dataclass.utils import gen_parser_from_dataclass
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.config import with_defaults
from simulwait.fairseq_plugin.models.base import SimultaneousModel, TaskWithCard
from simulwait.networks.card import Card
from simulwait.policies.calibration import Pairs

Log = dict[str, Any]


class Start(NamedTuple):
    """The checkpoint that a training begins from."""

    card: Card
    state: dict[str, Any]  # its criterion's
    resuming: bool  # It is False under ``--finetune-from-model``.


class SimultaneousCriterion(FairseqCriterion):
    """A criterion for our architectures. The task calls the hooks in the order given here."""

    config_type: ClassVar[Any]  # the dataclass of the flags

    def __init__(self, cfg: Any, task: Any) -> None:
        if not isinstance(task, TaskWithCard):
            raise InputError("this criterion needs --task simul_translation")
        super().__init__(task)
        self.cfg = with_defaults(self.config_type, cfg)
        self.update = 0

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        gen_parser_from_dataclass(parser, (getattr(cls, "__dataclass") or cls.config_type)())

    def prepare(self, model: Any) -> None:
        """Refuses a model that the criterion cannot train, and chooses the weights that learn."""

    def check_consistency(self) -> None:
        """Refuses ``--consistency``, unless the model's first output is logits to compare."""
        raise InputError("--consistency needs --criterion ctc_wait, or a cross-entropy criterion")

    def begin_training(self, start: Start | None, held_out: Pairs) -> None:
        """Called once. ``held_out`` are pairs of the validation set."""

    def set_num_updates(self, update: int) -> None:
        """Called before each batch."""
        self.update = update

    def after_update(self, logs: Sequence[Log]) -> None:
        """Called with the logging outputs of all the update's batches, on all devices."""

    def before_validation(self, model: SimultaneousModel, held_out: Pairs) -> dict[str, float]:
        """May calibrate the model's card. Returns figures for the validation's log."""
        return {}

    def state(self) -> dict[str, Any]:
        """Plain values for the checkpoint. ``begin_training`` gets them back."""
        return {}

    def load_state(self, state: dict[str, Any]) -> None:
        """Takes the state of a checkpoint that ``fairseq-validate`` has loaded."""

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True


def logging_output(sample: dict[str, Any], size: int, values: dict[str, Any]) -> Log:
    """The values without their gradients, and the counts that fairseq's trainer needs."""
    log = {name: v.detach() if isinstance(v, Tensor) else v for name, v in values.items()}
    counts = {"ntokens": sample["ntokens"], "nsentences": len(sample["target"])}
    return log | counts | {"sample_size": size}


def total(logs: Sequence[Log], key: str) -> Any:
    """The sum of one value over the logging outputs."""
    return sum(log.get(key, 0) for log in logs)


def log_mean(logs: Sequence[Log], key: str, count: str = "sample_size", bits: bool = True) -> None:
    """Logs a value for each unit of ``count``. A loss is in bits, as fairseq's are."""
    size = total(logs, count)
    mean = total(logs, key) / size
    metrics.log_scalar(key, mean / math.log(2) if bits else mean, size, round=3)
