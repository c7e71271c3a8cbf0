"""The program with a scripted recogniser in place of Whisper, to run in a process of its own."""

import signal

from simulwait import cli
from simulwait.cli import talks
from simulwait.core.words import Word
from simulwait.live.speech import RATE
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.talk import Talk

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


def scripted(args, sound, is_live):
    talk = Talk([Channel.spoken("en")], Counting())
    return talk, (item for samples in sound for item in talk.listen(samples))


if __name__ == "__main__":
    # The tests may run in the background or under nohup, where these signals are ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    talks.from_sound = scripted
    cli.main()
