"""Hold-n (Liu, Spanakis and Niehues 2020): commit all of the draft but its last n words."""

from dataclasses import dataclass

from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads

OPTIONS = (Option("hold", int, "commit all but the draft's last words", "WORDS", least=0),)


@dataclass(frozen=True)
class Hold(Policy):
    """The policy that commits all of the draft but its last ``words``."""

    words: int
    needs_draft = True

    def should_read(self, now: PolicyState) -> Reads:
        return [len(draft) <= self.words for draft in now.draft_units]


def make(info: ModelInfo, hold: int) -> Policy:
    """The policy for ``--hold``."""
    return Hold(hold)
