"""A user's own policy: a function ``should_read(now)``, or a Python file that defines one."""

import os
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy

from simulwait.core.errors import InputError
from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads

OPTIONS = (Option("policy", str, "a Python file to run, whose should_read is the policy", "FILE"),)


@dataclass(frozen=True, eq=False)
class Custom(Policy):
    """The policy that asks a user's function, and checks its answer."""

    function: Callable[[PolicyState], Any]
    needs_draft = True

    def should_read(self, now: PolicyState) -> Reads:
        from torch import Tensor

        answer = self.function(now)
        reads = answer.tolist() if isinstance(answer, Tensor | numpy.ndarray) else answer
        if not (
            isinstance(reads, list | tuple)
            and len(reads) == len(now)
            and all(isinstance(read, bool | numpy.bool_) for read in reads)
        ):
            raise InputError(
                "a policy must return a bool tensor or list, a value for each sentence"
            )
        return list(reads)


@lru_cache(maxsize=16)
def _from_file(path: Path, modified: int) -> Custom:
    """A file is run once, however many streams use it. As a script can, it may import its
    neighbours, then or later; they come after all that is installed."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    defined = runpy.run_path(str(path))
    if not callable(defined.get("should_read")):
        raise InputError(f"{path}: defines no function should_read")
    return Custom(defined["should_read"])


def make(info: ModelInfo, policy: Callable[[PolicyState], Any] | str | os.PathLike[str]) -> Policy:
    """The policy for ``--policy``."""
    if callable(policy):
        return Custom(policy)
    try:
        return _from_file(Path(policy).resolve(), Path(policy).stat().st_mtime_ns)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
