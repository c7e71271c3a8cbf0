"""The marks that end a sentence."""

from simulwait.core.words import CLOSERS

STOPS = tuple(".?!。？！")


def has_stop(text: str) -> bool:
    return text.rstrip(f"{CLOSERS} ").endswith(STOPS)
