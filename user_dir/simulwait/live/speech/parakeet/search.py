"""The transducer's beam search. It goes on from committed tokens, whose frames it finds anew.

At a frame, the joint network gives a token or the blank, and the number of frames to move on by.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy
from numpy import ndarray

from simulwait.live.speech.parakeet.bias import Bias, TermStart
from simulwait.live.speech.parakeet.network import Network

_BEAM = 4
_MARGIN = 6.0  # A hypothesis is dropped when its score is so far below another's.
_MOST_AT_ONCE = 5  # tokens at one frame


@dataclass(eq=False, slots=True)
class Text:
    """Some tokens, of which the predictor has read all but the last. Hypotheses with the same
    tokens share one text."""

    token: int
    state: ndarray  # the predictor's; it moves past the last token when ``prediction`` is set
    term: TermStart
    prediction: ndarray | None = None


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


def predictions(network: Network, texts: Sequence[Text]) -> ndarray:
    """The predictor's outputs after these texts."""
    if new := [text for text in texts if text.prediction is None]:
        results = network.predict([text.token for text in new], [text.state for text in new])
        for text, prediction, state in zip(new, *results, strict=True):
            text.prediction, text.state = prediction, state
    return numpy.array([text.prediction for text in texts])


def arrivals(network: Network, frames: ndarray, texts: Sequence[Text]) -> ndarray:
    """Aligns some forced tokens with the frames. Each text after the first adds one of them.

    For each frame, and a few after the last, it returns the log-probability of the best path that
    arrives there with the last token.
    """
    count, durations = len(frames), numpy.array(network.durations)
    arrived = numpy.full(count + durations.max() + 1, -numpy.inf)
    arrived[0] = 0
    for prediction, text in zip(predictions(network, texts[:-1]), texts[1:], strict=True):
        tokens, lengths = network.join(frames + prediction)
        skips, steps = tokens[:, network.blank, None] + lengths, numpy.maximum(durations, 1)
        for frame in range(count):
            numpy.maximum.at(arrived, frame + steps, arrived[frame] + skips[frame])
        written = (arrived[:count] + tokens[:, text.token])[:, None] + lengths
        arrived = numpy.full_like(arrived, -numpy.inf)
        numpy.maximum.at(arrived, numpy.arange(count)[:, None] + durations, written)
    return arrived


class Search:
    """One search over some frames. Only hypotheses at the same frame compete for the beam."""

    def __init__(self, network: Network, frames: ndarray, bias: Bias) -> None:
        self._network, self._frames, self._bias = network, frames, bias
        self._waiting: dict[int, dict[Text, _Hypothesis]] = defaultdict(dict)  # at each frame
        self._best = [-math.inf] * (len(frames) + 1)  # the score among those
        self._texts: dict[tuple[Text, int], Text] = {}

    def run(self, text: Text, entries: dict[int, float]) -> Sequence[Emission]:
        """The best tokens after ``text``. ``entries`` are its scores at the frames where it may
        have ended."""
        for frame, score in entries.items():
            self._add(frame, _Hypothesis(score, text))
        for frame in range(len(self._frames)):
            for turn in range(1, _MOST_AT_ONCE + 1):
                if not (beam := self._take(frame)):
                    break
                self._extend(beam, frame, must_move=turn == _MOST_AT_ONCE)
        ended = self._waiting[len(self._frames)].values()
        return max(ended, key=lambda h: h.score - h.text.term.credit).emissions

    def _add(self, frame: int, h: _Hypothesis) -> None:
        """Two paths with the same text become one, which has the times of the better."""
        frame = min(frame, len(self._frames))
        if other := self._waiting[frame].get(h.text):
            score = float(numpy.logaddexp(h.score, other.score))
            h = _Hypothesis(score, h.text, (h if h.score > other.score else other).emissions)
        self._waiting[frame][h.text] = h
        self._best[frame] = max(self._best[frame], h.score)

    def _take(self, frame: int) -> list[_Hypothesis]:
        least, self._best[frame] = max(self._best[frame:]) - _MARGIN, -math.inf
        near = (h for h in self._waiting.pop(frame, {}).values() if h.score > least)
        return sorted(near, key=lambda h: -h.score)[:_BEAM]

    def _extend(self, beam: list[_Hypothesis], frame: int, must_move: bool) -> None:
        network, texts = self._network, [h.text for h in beam]
        tokens, lengths = network.join(predictions(network, texts) + self._frames[frame])
        scores = tokens + [self._bias.scores(h.text.term) + h.score for h in beam]
        rows, chosen = numpy.nonzero(scores > max(scores.max(), *self._best[frame:]) - _MARGIN)
        order = numpy.argsort(-scores[rows, chosen], kind="stable")[: 2 * _BEAM]
        for row, token in zip(rows[order].tolist(), chosen[order].tolist(), strict=True):
            h, log_probs = beam[row], lengths[row].tolist()
            for duration, log_prob in zip(network.durations, log_probs, strict=True):
                if log_prob < max(log_probs) - _MARGIN / 2:
                    continue
                score = float(scores[row, token]) + log_prob
                if token == network.blank:
                    self._add(frame + max(duration, 1), _Hypothesis(score, h.text, h.emissions))
                    continue
                emitted = Emission(token, frame, duration, math.exp(tokens[row, token]))
                longer = _Hypothesis(score, self._after(h.text, token), (*h.emissions, emitted))
                self._add(frame + max(duration, must_move), longer)

    def _after(self, text: Text, token: int) -> Text:
        if (text, token) not in self._texts:
            self._texts[text, token] = Text(token, text.state, self._bias.after(text.term, token))
        return self._texts[text, token]
