"""The program with a scripted recogniser in place of Whisper, to run in a process of its own."""

import math
from unittest.mock import patch

from simulwait import cli
from simulwait.core.words import Word
from simulwait.live.speech import RATE

SAID = ["We", "begin", "now.", "This", "one", "is", "not", "over"]


class Counting:
    """A recogniser that hears the next word in each block of sound that is not silent."""

    tentative, is_speaking = "", True

    def __init__(self):
        self.count = 0

    def push(self, samples):
        if samples.min() < 0:
            raise RuntimeError("a crash")
        if not samples.any():
            return []
        self.count += 1
        start = (self.count - 1) * len(samples) / RATE
        return [Word(SAID[(self.count - 1) % len(SAID)], start, start + len(samples) / RATE)]

    def flush(self):
        return []


RECOGNISER = "simulwait.live.speech.recognisers.Recognisers.recogniser"


if __name__ == "__main__":
    # However slow the machine is, each block of sound is heard by itself.
    patience = patch("simulwait.live.talk.assembly.LIVE_PATIENCE", math.inf)
    with patch(RECOGNISER, lambda *_: Counting()), patience:
        cli.main()
