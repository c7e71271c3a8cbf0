"""Whisper's beam search, over a decoder that reads a tree of tokens."""

from collections.abc import Sequence
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple, Protocol

import numpy
from numpy import ndarray

from simulwait.live.speech.whisper.engines.alignment import token_starts
from simulwait.live.speech.whisper.engines.engine import BEAM, STATE_RATE, Decoded, DecoderRequest

_BONUS = 0.3  # added to the log probability for each token, or a shorter text would always win
# Whisper likes to stop after a sentence. Each second of speech that this would leave out costs so
# much log probability, but for the first, because attention gives a token's time only roughly.
_PER_SKIPPED = 5.0
_MARGIN = 6.0  # a hypothesis is dropped when its score is so far below the best
_LEAD = 1.0  # the search ends when an ended hypothesis is so far ahead of all open ones
_SCORE = attrgetter("score")


class TokenTree(Protocol):
    """All tokens that the decoder has read in one search. Each sees only those on its own path, so
    hypotheses share what they have in common, and nothing is copied when they branch."""

    attentions: list[ndarray]  # of each token, [heads, states]

    def read(self, tokens: Sequence[int], paths: Sequence[Sequence[int]], count: int) -> ndarray:
        """Each path ends in its token's own place. Returns the logits of the last ``count``."""


class _Hypothesis(NamedTuple):
    score: float
    tokens: list[int]
    probabilities: list[float]
    path: list[int]  # the places, in the tree, of all that the decoder has read for it


def log_softmax(logits: ndarray) -> ndarray:
    """The log-probabilities of each row of logits."""
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - numpy.log(numpy.exp(logits).sum(axis=1, keepdims=True))


def search(tree: TokenTree, request: DecoderRequest) -> Decoded:
    """The best tokens after the forced ones, with their probabilities and times."""
    best = _best(tree, request)
    if not best.tokens:
        return Decoded([], [], [])
    starts = token_starts(numpy.stack(_attentions(best, tree, request), axis=1))
    return Decoded(best.tokens, best.probabilities, starts[len(request.forced) :])


def _attentions(hypothesis: _Hypothesis, tree: TokenTree, request: DecoderRequest) -> list[ndarray]:
    """To the sound, when each forced or new token was found, and then the next one."""
    places = hypothesis.path[len(request.prompt) + len(request.start) - 1 :]
    return [tree.attentions[place][:, : request.states] for place in places]


def _skipped(hypothesis: _Hypothesis, tree: TokenTree, request: DecoderRequest) -> float:
    """The seconds of speech that are left after a hypothesis, less one. Its end is the median place
    that its last three tokens attend to, because a mark may attend anywhere."""
    last = _attentions(hypothesis, tree, request)[-4:-1]
    reached = median_low([int(attention.sum(axis=0).argmax()) for attention in last] or [0])
    return max(0.0, (request.spoken - reached) / STATE_RATE - 1)


def _best(tree: TokenTree, request: DecoderRequest) -> _Hypothesis:
    """All that is given is read in one pass."""
    given = [*request.prompt, *request.start, *request.forced]
    places, suppressed = list(range(len(given))), numpy.array(request.suppressed, int)
    logits = tree.read(given, [places[: n + 1] for n in places], 1)
    beam, ended = [_Hypothesis(0.0, [], [], places)], list[_Hypothesis]()
    for _ in range(request.most):
        # A word's probability must stay low where Whisper would rather write "[Music]".
        probabilities = numpy.exp(log_softmax(logits[:, : request.end + 1]))
        logits[:, suppressed] = -numpy.inf
        log_probs = log_softmax(logits[:, : request.end + 1])
        scores = log_probs + numpy.array([[h.score + _BONUS] for h in beam], numpy.float32)
        for hypothesis, score in zip(beam, scores[:, -1], strict=True):
            skipped = _skipped(hypothesis, tree, request)
            ended.append(hypothesis._replace(score=score - _PER_SKIPPED * skipped))
        best, scores = max(ended, key=_SCORE), scores[:, :-1]
        if best.score > (top := scores.max()) + _LEAD:
            return best
        rows, tokens = numpy.nonzero(scores > top - _MARGIN)
        chosen = numpy.argsort(-scores[rows, tokens], kind="stable")[:BEAM]
        beam = [
            _Hypothesis(
                scores[row, token],
                [*beam[row].tokens, int(token)],
                [*beam[row].probabilities, float(probabilities[row, token])],
                [*beam[row].path, len(tree.attentions) + n],
            )
            for n, (row, token) in enumerate(zip(rows[chosen], tokens[chosen], strict=True))
        ]
        logits = tree.read([h.tokens[-1] for h in beam], [h.path for h in beam], len(beam))
    return max(ended + beam, key=_SCORE)
