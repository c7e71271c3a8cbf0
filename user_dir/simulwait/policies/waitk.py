"""Wait-k (Ma et al. 2019), and full-sentence translation as its limit."""

from dataclasses import dataclass

from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads

OPTIONS = (
    Option(
        "waitk",
        int,
        "impose wait-k, with K in pieces; in words for a pretrained model",
        "K",
        least=1,
    ),
    Option("catch_up", bool, "with wait-k, write at the corpus's length ratio"),
)

ENDLESS = 2**30  # more positions than any source has


@dataclass(frozen=True)
class WaitK(Policy):
    """The wait-k policy: g(j) = k + ⌊(j − 1) / rate⌋. A rate above 1 catches up with a longer
    target."""

    k: int
    rate: float = 1.0

    def wanted(self, read: int, written: int) -> int:
        return self.k + int(written / self.rate)

    def should_read(self, now: PolicyState) -> Reads:
        return [False] * len(now)


FULL_SENTENCE = WaitK(ENDLESS)


def make(info: ModelInfo, waitk: int, catch_up: bool = False) -> Policy:
    """The policy for ``--waitk`` and ``--catch-up``."""
    return WaitK(int(waitk), info.length_ratio if catch_up else 1.0)
