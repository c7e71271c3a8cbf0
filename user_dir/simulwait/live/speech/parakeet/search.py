"""The transducer's beam search. It goes on from committed tokens, whose frames it finds anew.

At a frame, the joint network gives a token or the blank, and the number of frames to move on by.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy
from numpy import ndarray

from simulwait.live.speech.parakeet.network import Network

_BEAM = 4
_MARGIN = 6.0  # A hypothesis is dropped when its score is so far below another's.
_BONUS = 0.0  # added to the log-probability for each token, or words would be left out
_MOST_AT_ONCE = 5  # tokens at one frame


class Text:
    """The tokens that the predictor has read. Hypotheses with the same tokens share one."""

    def __init__(self, token: int, before: "Text | None", bias_state: object = None) -> None:
        self.token, self.bias_state = token, bias_state
        self.state = None if before is None else before.state  # after ``read``: its own
        self.prediction: ndarray | None = None


class Emission(NamedTuple):
    """A token that was written, with its frames."""

    token: int
    frame: int
    duration: int
    probability: float


class _Hypothesis(NamedTuple):
    score: float
    text: Text
    emissions: tuple[Emission, ...] = ()


def read(network: Network, texts: Sequence[Text]) -> ndarray:
    """The predictions after these texts."""
    if new := [text for text in texts if text.prediction is None]:
        states = [network.first_state if text.state is None else text.state for text in new]
        results = network.predict([text.token for text in new], states)
        for text, prediction, state in zip(new, *results, strict=True):
            text.prediction, text.state = prediction, state
    return numpy.stack([text.prediction for text in texts])


def forced_scores(network, frames, texts):
    """texts[0] is before the forced tokens. Log-probability of arriving at each frame with the last."""
    count, durations = len(frames), network.durations
    sums = read(network, texts[:-1])[:, None] + frames
    tokens, lengths = (
        part.reshape(*sums.shape[:2], -1) for part in network.join(sums.reshape(-1, sums.shape[2]))
    )
    arrived = numpy.full(count + max(durations) + 1, -numpy.inf)
    arrived[0] = 0
    for n, text in enumerate(texts[1:]):
        for frame in range(count):
            score = arrived[frame] + tokens[n, frame, network.blank]
            for d, l in zip(durations, lengths[n, frame]):
                arrived[frame + max(d, 1)] = max(arrived[frame + max(d, 1)], score + l)
        written, arrived = (
            arrived[:count] + tokens[n, :, text.token],
            numpy.full_like(arrived, -numpy.inf),
        )
        for k, d in enumerate(durations):
            numpy.maximum(
                arrived[d : d + count], written + lengths[n, :, k], out=arrived[d : d + count]
            )
    return arrived


def search(network, frames, text, entries, bias):
    count, blank, durations = len(frames), network.blank, network.durations
    waiting = defaultdict(dict)
    children = {}
    best = [-math.inf] * (count + 1)

    def add(frame, h):
        frame = min(frame, count)
        if other := waiting[frame].get(h.text):
            h = (h if h.score > other.score else other)._replace(
                score=numpy.logaddexp(h.score, other.score)
            )
        waiting[frame][h.text] = h
        best[frame] = max(best[frame], h.score)

    for frame, score in entries.items():
        add(frame, _Hypothesis(score, text))
    for frame in range(count):
        for turn in range(_MOST_AT_ONCE):
            least = max(best[frame:]) - _MARGIN
            beam = sorted(
                (h for h in waiting.pop(frame, {}).values() if h.score > least),
                key=lambda h: -h.score,
            )[:_BEAM]
            if not beam:
                break
            best[frame] = -math.inf
            tokens, lengths = network.join(read(network, [h.text for h in beam]) + frames[frame])
            scores = tokens + bias.general + numpy.array([[h.score + _BONUS] for h in beam], "f")
            scores[:, blank] -= _BONUS
            for row, h in zip(scores, beam):
                bias.add(row, h.text.bias_state)
            rows, chosen = numpy.nonzero(scores > max(scores.max(), max(best[frame:])) - _MARGIN)
            order = numpy.argsort(-scores[rows, chosen], kind="stable")[: 2 * _BEAM]
            for row, token in zip(rows[order].tolist(), chosen[order].tolist()):
                h, ls = beam[row], lengths[row].tolist()
                if token != blank and (h.text, token) not in children:
                    children[h.text, token] = Text(
                        token, h.text, bias.after(h.text.bias_state, token)
                    )
                for d, l in zip(durations, ls):
                    if l < max(ls) - _MARGIN / 2:
                        continue
                    score = float(scores[row, token]) + l
                    if token == blank:
                        add(frame + max(d, 1), h._replace(score=score))
                    else:
                        e = Emission(token, frame, d, math.exp(tokens[row, token]))
                        add(
                            frame + max(d, turn == _MOST_AT_ONCE - 1),
                            _Hypothesis(score, children[h.text, token], (*h.emissions, e)),
                        )
    return max(
        waiting[count].values(), key=lambda h: h.score + bias.final(h.text.bias_state)
    ).emissions
