"""The fairseq plugin. Importing this package registers simulwait's parts with fairseq.

The names in ``__all__`` are public, for a ``--user-dir`` of your own. See docs/extending.md.
"""

from simulwait.fairseq_plugin import optimizer, patches, scheduler, task  # noqa: F401
from simulwait.fairseq_plugin.baselines import patches as baseline_patches
from simulwait.fairseq_plugin.criterions import lattice, risk  # noqa: F401
from simulwait.fairseq_plugin.criterions.ctc_wait import CtcWaitConfig, CtcWaitCriterion
from simulwait.fairseq_plugin.criterions.ctc_wait_rollout import RolloutConfig, RolloutCriterion
from simulwait.fairseq_plugin.models.ctc_wait import CtcWaitLstm, CtcWaitTransformer
from simulwait.fairseq_plugin.models.lstm import LstmConfig
from simulwait.fairseq_plugin.models.multipath import TransformerConfig
from simulwait.fairseq_plugin.models.waitk import FullSentenceLstm, WaitKLstm
from simulwait.networks.losses.ctc_wait import Batch, exact_terms
from simulwait.networks.losses.lattice import lateness, log_path_sum

__all__ = [
    "Batch",
    "CtcWaitConfig",
    "CtcWaitCriterion",
    "CtcWaitLstm",
    "CtcWaitTransformer",
    "FullSentenceLstm",
    "LstmConfig",
    "RolloutConfig",
    "RolloutCriterion",
    "TransformerConfig",
    "WaitKLstm",
    "exact_terms",
    "lateness",
    "log_path_sum",
]

patches.apply()
baseline_patches.apply()
