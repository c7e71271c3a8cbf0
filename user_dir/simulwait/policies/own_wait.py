"""The policies of models that have learned when to wait."""

from dataclasses import dataclass

from simulwait.core.policy import Policy, PolicyState, Reads


@dataclass(frozen=True)
class OwnWait(Policy):
    """Reads where the model's own odds favour reading. The setting is a bias on those odds or, for
    a multipath model's head, the log of a price."""

    setting: float = 0.0

    def should_read(self, now: PolicyState) -> Reads:
        return now.wait_odds(self.setting) > 0


class FixedWait(OwnWait):
    """The wait of a model whose state depends on its own decisions, such as a fairseq baseline.
    No other policy can drive such a model, and it cannot draft."""

    def wanted_of_burst(self, arrived: int) -> int:
        return 1
