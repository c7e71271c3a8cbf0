"""A flow of words, translated as it arrives. In a flow, ``None`` ends a sentence."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from simulwait.data.normalisation import ends_sentence

if TYPE_CHECKING:
    from simulwait.translator import Stream

LONGEST_SENTENCE = 60  # words; speech without punctuation is cut here


def cut_into_sentences(flow: Iterable[str | None]) -> Iterator[str | None]:
    """Adds ends after final punctuation and at a length, and drops those of empty sentences."""
    length = 0
    for word in flow:
        if word is not None:
            length += 1
            yield word
        if length and (word is None or ends_sentence(word) or length == LONGEST_SENTENCE):
            length = 0
            yield None


def follow(
    flow: Iterable[str | None], begin: Callable[[], "Stream"]
) -> Iterator[tuple["Stream", bool]]:
    """After each item of the flow: its sentence's stream, and whether that is finished."""
    stream = begin()
    for word in flow:
        if word is None:
            stream.finish()
            yield stream, True
            stream = begin()
        else:
            stream.push(word)
            yield stream, False
