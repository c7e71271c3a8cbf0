"""The ``Engine`` on ONNX Runtime, for encoder-decoders on a CPU.

The forced pieces and a guess at what follows take one pass. The engine keeps the trees of the last
sources, so asking for a draft one word at a time costs no more than asking for all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy
import torch
from torch import Tensor

from simulwait.core.model import ModelInfo, Prediction, Prefix
from simulwait.core.search import Beam
from simulwait.pretrained.engine import (
    Alignment,
    Choice,
    Continuation,
    Request,
    choose,
    end_tokens,
)
from simulwait.pretrained.hub import Files
from simulwait.pretrained.layers import Layers, layers_of
from simulwait.pretrained.trees import ROOT, Network, OnnxSessions, PrefixTree

_LOGITS_AT_ONCE = 2**21
_LOADED: WeakValueDictionary[tuple[str, bool, int], OnnxSessions] = WeakValueDictionary()


@dataclass
class _Cursor:
    """A request's place in the tree of its source, and the pieces that it has chosen."""

    request: Request
    tree: PrefixTree
    node: int
    choices: list[Choice] = field(default_factory=list)
    attention: list[numpy.ndarray] = field(default_factory=list)

    def take(self, choice: Choice) -> None:
        self.choices.append(choice)
        self.attention.append(self.tree.attention[self.node])

    def follow(self, ends: Sequence[int]) -> bool:
        """Follows the choices that are computed already. Returns whether it needs more."""
        request = self.request
        while choice := self.tree.choices.get((self.node, request.goes_on)):
            self.take(choice)
            is_enough = request.enough and len(self.choices) > 1 and request.enough(choice.piece)
            if is_enough or choice.piece in ends or len(self.choices) >= request.steps:
                return False
            self.node = self.tree.grow(self.node, [choice.piece])
        return True

    def continuation(self) -> Continuation:
        return Continuation.of(self.choices, torch.from_numpy(numpy.array(self.attention)))


class _FairLock:
    """A thread that releases it cannot take it again before a thread that is waiting."""

    def __init__(self) -> None:
        self.queue, self._lock = Lock(), Lock()

    def __enter__(self) -> None:
        with self.queue:
            self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _weights(files: Files, int8: bool, threads: int) -> OnnxSessions:
    """Translators into several languages share one copy of a model's weights."""

    def read() -> Layers:
        layers = layers_of(files.weights(dtype=torch.float32))
        bias = torch.zeros(len(layers.output)) if layers.output_bias is None else layers.output_bias
        return layers._replace(output_bias=files.ban(bias))

    if not (weights := _LOADED.get(key := (files.version, int8, threads))):
        weights = _LOADED[key] = OnnxSessions(read, int8, threads)
    return weights


class OnnxRuntime:
    """The ``Engine`` for an encoder-decoder on ONNX Runtime."""

    attends = True

    def __init__(
        self, files: Files, int8: bool, threads: int, alignment: Alignment | None = None
    ) -> None:
        weights = _weights(files, int8, threads)
        self._network = Network(weights, alignment or Alignment())
        self._rows = max(1, _LOGITS_AT_ONCE // weights.types)
        self._ends = end_tokens(files.generation)
        self._first = files.generation.decoder_start_token_id
        self.info = ModelInfo(source_end=None, target_end=self._ends[0])
        self._recent: dict[tuple[int, ...], PrefixTree] = {}
        self._older: dict[tuple[int, ...], PrefixTree] = {}
        self._lock = _FairLock()

    def _begin(self, requests: Sequence[Request]) -> list[_Cursor]:
        sources, kept = [tuple(request.source) for request in requests], self._older | self._recent
        if new := [source for source in dict.fromkeys(sources) if source not in kept]:
            self._older = self._recent
            kept |= self._network.encode(new)
            self._recent = {source: kept[source] for source in sources}
        return [
            _Cursor(request, kept[source], kept[source].grow(ROOT, [self._first, *request.target]))
            for request, source in zip(requests, sources, strict=True)
        ]

    def _logits(self, nodes: Sequence[tuple[PrefixTree, int, bool]]) -> Tensor:
        return torch.from_numpy(self._network.logits([tree.states[n] for tree, n, _ in nodes]))

    def _choose(self, nodes: list[tuple[PrefixTree, int, bool]]) -> None:
        self._network.compute([tree for tree, _, _ in nodes])
        nodes = [node for node in dict.fromkeys(nodes) if node[1:] not in node[0].choices]
        for start in range(0, len(nodes), self._rows):
            part = nodes[start : start + self._rows]
            choices = choose(self._logits(part), self._ends, [on for _, _, on in part])
            for (tree, node, goes_on), choice in zip(part, choices, strict=True):
                tree.choices[node, goes_on] = choice

    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        if beam > 1:
            return self._search(requests, beam)
        with self._lock:
            live = cursors = self._begin(requests)
            # A guess saves passes over the weights, which only matters in a small batch.
            guesses = [
                (cursor.tree, node, cursor.request.goes_on)
                for cursor in (cursors if len(cursors) <= 8 else ())
                for node in accumulate(
                    ([piece] for piece in cursor.request.guess),
                    cursor.tree.grow,
                    initial=cursor.node,
                )
            ]
        while live:
            with self._lock:  # for one pass, so that a long draft holds up no other thread
                if live := [cursor for cursor in live if cursor.follow(self._ends)]:
                    self._choose(guesses + [(c.tree, c.node, c.request.goes_on) for c in live])
            guesses = []
        return [cursor.continuation() for cursor in cursors]

    def logits(self, requests: Sequence[Request]) -> Tensor:
        with self._lock:
            cursors = self._begin(requests)
            self._network.compute([cursor.tree for cursor in cursors])
            return self._logits([(cursor.tree, cursor.node, False) for cursor in cursors])

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        """This method and ``info`` are all that ``Beam`` needs of a model."""
        logits = self.logits([Request(source, target, 1) for source, target, _ in prefixes])
        return Prediction(logits, [None] * len(prefixes))

    def _search(self, requests: Sequence[Request], beam: int) -> list[Continuation]:
        model: Any = self
        prefixes = [Prefix(request.source, request.target, None) for request in requests]
        drafts = Beam(beam)(model, prefixes, [request.steps for request in requests])
        with self._lock:
            cursors = self._begin(requests)
        for cursor, draft in zip(cursors, drafts, strict=True):
            for piece, log_prob in zip(draft.tokens, draft.log_probs, strict=True):
                with self._lock:
                    self._network.compute([cursor.tree])
                    cursor.take(Choice(piece, log_prob, 0.0))
                    cursor.node = cursor.tree.grow(cursor.node, [piece])
        return [cursor.continuation() for cursor in cursors]
