"""What the checks share: which source a finished translation has attended to."""

import numpy

from simulwait.core.hypothesis import Hypothesis

TRANSLATED = 0.15  # A token with so much attention on a word translates it.


def attention(h: Hypothesis) -> numpy.ndarray:
    """[target tokens, source positions]. Attention to a prompt or to ``</s>`` is not in it."""
    matrix = numpy.zeros((len(h.target), len(h.pieces)), numpy.float32)
    for row, weights in zip(matrix, h.attention, strict=True):
        if weights is not None:
            row[: len(weights)] = weights[: len(row)]
    return matrix
