"""AlignAtt (Papi, Turchi and Negri 2023): read while the next token attends to the last words."""

from dataclasses import dataclass

from simulwait.core.errors import InputError
from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy, PolicyState, Reads

OPTIONS = (Option("alignatt", int, "read while attention is on the last words", "WORDS", least=0),)


@dataclass(frozen=True)
class AlignAtt(Policy):
    """The policy that reads while the next token attends most to one of the last ``words``."""

    words: int

    def should_read(self, now: PolicyState) -> Reads:
        return now.words_past_attention < self.words


def make(info: ModelInfo, alignatt: int) -> Policy:
    """The policy for ``--alignatt``."""
    if not info.attends:
        raise InputError("--alignatt needs attention to the source, which this model does not give")
    return AlignAtt(alignatt)
