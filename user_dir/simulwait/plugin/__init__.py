"""All that imports fairseq. Importing this package registers simulwait's parts with it."""

from simulwait.plugin import criterion, mends, models, optimizer, scheduler, task  # noqa: F401
from simulwait.plugin.baselines import mends as baseline_mends

mends.apply()
baseline_mends.apply()
