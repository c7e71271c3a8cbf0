"""When each token was spoken, by dynamic time warping of the decoder's attention to the sound."""

import numpy
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

_REACH = 3  # states on each side, for the median that smooths the attention


def token_starts(attention: ndarray) -> list[int]:
    """The first encoder state of each token, from attention [heads, tokens, states]. The starts
    never go back."""
    weights = attention / attention.sum(axis=2, keepdims=True).clip(1e-20)
    weights -= weights.mean(axis=1, keepdims=True)
    gains = (weights / weights.std(axis=1, keepdims=True).clip(1e-20)).mean(axis=0)
    padded = numpy.pad(gains, ((0, 0), (_REACH, _REACH)), "reflect")
    gains = numpy.sort(sliding_window_view(padded, 2 * _REACH + 1, axis=1))[..., _REACH]
    # The best path to each state of a token enters its row from above, or from above on the left.
    sums = gains.cumsum(axis=1, dtype=float)
    best, steps = sums[0], []
    for row, total in zip(gains[1:], sums[1:], strict=True):
        left = numpy.concatenate([[-numpy.inf], best[:-1]])
        entries = numpy.maximum(best, left) + row - total
        steps.append((entries, left >= best))
        best = numpy.maximum.accumulate(entries) + total
    state, starts = gains.shape[1] - 1, []
    for entries, is_diagonal in reversed(steps):
        starts.append(start := int(entries[: state + 1].argmax()))
        state = start - is_diagonal[start]
    return [0, *reversed(starts)]
