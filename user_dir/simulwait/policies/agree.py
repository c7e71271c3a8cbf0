"""Local agreement (Liu, Spanakis and Niehues 2020): commit what the last n drafts share."""

from dataclasses import dataclass

from simulwait.core.hypothesis import DRAFTS_KEPT
from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads

OPTIONS = (Option("agree", int, "commit what the last N drafts share", "N", 1, DRAFTS_KEPT + 1),)


@dataclass(frozen=True)
class Agree(Policy):
    """The policy that commits a token once so many ``drafts`` in a row have gone on with it."""

    drafts: int
    needs_draft = True

    def should_read(self, now: PolicyState) -> Reads:
        return [count < self.drafts for count in now.agreeing]


def make(info: ModelInfo, agree: int) -> Policy:
    """The policy for ``--agree``."""
    return Agree(agree)
