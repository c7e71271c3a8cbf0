"""How many CPU threads an engine gets. No engine takes the number from another's setting."""

import os

from simulwait.core.errors import InputError


def thread_count(asked: int | None, most: int | None = None) -> int:
    """The number of CPU threads: the user's, or else OMP_NUM_THREADS, or else one for each core.

    ``most`` limits the default, for an engine that gains nothing from more threads.
    """
    if asked is not None:
        if asked < 1:
            raise InputError(f"--threads must be at least 1, not {asked}")
        return asked
    # OpenMP allows a list, of which the first number is for the outermost level.
    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # On a larger machine, half of the CPUs are usually hyperthreads, which slow a product down.
    cores = min(cpus, max(4, cpus // 2))
    count = int(stated) if stated.isdecimal() and int(stated) else cores
    return min(count, most or count)
