"""A policy says how much of the draft is safe to commit. It does not know which model it drives."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

from simulwait.core.errors import InputError
from simulwait.core.policy_state import PolicyState

if TYPE_CHECKING:
    from torch import Tensor

Reads: TypeAlias = "Sequence[bool] | Tensor"  # For each sentence, whether to read.


class Policy(Protocol):
    """A rule for when to read and when to write.

    It is asked for one token at a time, so it pays only for as much draft as it looks at.

    It never sees the source's length. Whatever it says, the decoder reads on at the end of a draft,
    and writes once the source has ended. Equal policies share batches.
    """

    needs_draft: ClassVar[bool] = False  # Whether it looks past the next token.

    def wanted(self, read: int, written: int) -> int:
        """The least number of source positions to have read before the model is next asked."""
        return 1

    def wanted_of_burst(self, arrived: int) -> int:
        """The same when several words arrive at once. Nothing can be written between them."""
        return arrived

    def should_read(self, now: PolicyState) -> Reads:
        """For each sentence, whether to read another position or to commit the next token."""


class Option(NamedTuple):
    """A policy's setting: a keyword in Python and the server's messages, and a flag elsewhere."""

    name: str
    kind: type  # int, float, bool, or str for a file
    help: str
    metavar: str | None = None
    least: float = -math.inf
    most: float = math.inf

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        if self.kind in (int, float) and not self.least <= value <= self.most:
            bounds = f"at least {self.least}"
            bounds = bounds if self.most == math.inf else f"from {self.least} to {self.most}"
            raise InputError(f"{self.flag} must be {bounds}, not {value}")
        if self.kind is int and value % 1:
            raise InputError(f"{self.flag} must be a whole number, not {value}")
