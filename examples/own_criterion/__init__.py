"""CTC-wait with a delay penalty of your own. Give this folder to ``fairseq-train --user-dir``."""

from dataclasses import dataclass, field

from fairseq.criterions import register_criterion
from torch import Tensor

import simulwait.user_dir  # noqa: F401
from simulwait.fairseq_plugin import Batch, CtcWaitConfig, CtcWaitCriterion


@dataclass
class SquaredDelayConfig(CtcWaitConfig):
    """The flags of ``ctc_wait``, and one more."""

    free_pieces: float = field(default=1.0, metadata={"help": "lateness that costs nothing"})


@register_criterion("squared_delay", dataclass=SquaredDelayConfig)
class SquaredDelayCriterion(CtcWaitCriterion):
    """A short wait is free, and one long wait costs more than several short ones."""

    def delay_penalty(self, batch: Batch) -> Tensor:
        lateness = super().delay_penalty(batch)  # [sentences, target pieces, source positions]
        return (lateness - self.cfg.free_pieces).relu().square()
