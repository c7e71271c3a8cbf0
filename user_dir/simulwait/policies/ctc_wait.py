"""CTC-wait's policy: read where the model outputs ``<wait>``, and else write."""

from simulwait.policies.own_wait import FixedWait, OwnWait


class PaperPace(OwnWait):
    """The paper's policy. Every step reads one piece, whether it waits or writes."""

    def wanted(self, read: int, written: int) -> int:
        return read + 1

    def wanted_of_burst(self, arrived: int) -> int:
        return 1


class FreePace(OwnWait):
    """Only ``<wait>`` reads. So the model can write several pieces in a row, and catch up."""


class RolloutPace(FixedWait, PaperPace):
    """The paper to the letter, in which each delay is fed back to the decoder."""
