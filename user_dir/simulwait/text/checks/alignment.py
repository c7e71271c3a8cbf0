"""What the checks share: which source a finished translation has attended to."""

import numpy
from numpy import ndarray

from simulwait.core.hypothesis import Hypothesis

TRANSLATED = 0.15  # A token with so much attention on a word translates it.


def attention(h: Hypothesis, first: int = 0, width: int | None = None) -> ndarray:
    """[target tokens, source positions]. For a retry, its positions are put at ``first`` among the
    ``width`` of the whole sentence. Attention to a prompt or to ``</s>`` is not in it."""
    matrix = numpy.zeros((len(h.target), width or len(h.pieces)), numpy.float32)
    for row, weights in zip(matrix, h.attention, strict=True):
        if weights is not None:
            own = weights[: len(h.pieces)]
            row[first : first + len(own)] = own
    return matrix


def open_source(h: Hypothesis) -> range:
    """The source after all that the tokens which have been given out translate."""
    translated = numpy.flatnonzero((attention(h)[: h.early] > TRANSLATED).any(axis=0))
    if h.early and not len(translated):  # There is no attention to go by.
        return range(len(h.pieces), len(h.pieces))
    return range(translated[-1] + 1 if h.early else 0, len(h.pieces))


def splice(h: Hypothesis, start: int, stop: int, retry: Hypothesis, positions: range) -> None:
    """Puts the translation of these source positions in the place of some target tokens."""
    h.replace(start, stop, retry.target, list(attention(retry, positions[0], len(h.pieces))))
