"""All that imports fairseq. Importing this package registers simulwait's parts with it."""

from simulwait.training.plugin import (  # noqa: F401
    ctc_wait,
    ctc_wait_rollout,
    lattice,
    mends,
    models,
    multipath,
    optimizer,
    risk,
    scheduler,
    task,
)
from simulwait.training.plugin.baselines import mends as baseline_mends

mends.apply()
baseline_mends.apply()
