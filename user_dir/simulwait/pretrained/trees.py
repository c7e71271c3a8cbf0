"""The decoder's cache. The target prefixes that are tried with one source form a tree, so a beam,
several policies and a guess share the work on the pieces that they have in common."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Any, TypeVar

import numpy
from numpy import ndarray

from simulwait.pretrained import graphs
from simulwait.pretrained.engine import Alignment, by_size
from simulwait.pretrained.layers import Layers, Stack

ROOT = -1
_PIECES_AT_ONCE, _ROWS_AT_ONCE = 512, 48  # so that a pass stays in the processor's cache

Item = TypeVar("Item")


class PrefixTree:
    """The target prefixes of one source.

    A node is a target piece after the pieces of its ancestors, which have lower numbers.
    """

    def __init__(self, source: list[int]) -> None:
        self.source = source  # its slots in the ``_KeyValueStore``
        self.pieces: list[int] = []
        self.depths: list[int] = []
        self.ancestors: list[int] = []  # a bit for the node itself, and for each ancestor
        self.slots: list[int] = []  # of the nodes that are computed
        self.states: list[ndarray] = []
        self.attention: list[ndarray] = []
        self.choices: dict[tuple[int, bool], Any] = {}  # the engine's best piece after a node
        self._children: dict[tuple[int, int], int] = {}

    def grow(self, node: int, pieces: Sequence[int]) -> int:
        """The node that ``pieces`` lead to."""
        for piece in pieces:
            parent, node = node, self._children.setdefault((node, piece), len(self.pieces))
            if node == len(self.pieces):
                self.pieces.append(piece)
                self.depths.append(0 if parent == ROOT else self.depths[parent] + 1)
                self.ancestors.append((0 if parent == ROOT else self.ancestors[parent]) | 1 << node)
        return node

    @property
    def pending(self) -> int:
        return len(self.pieces) - len(self.slots)

    def keys(self) -> tuple[list[int], ndarray]:
        """The nodes that the pending nodes attend to, with the pending ones last; and a mask of
        them for each pending node."""
        pending, width = self.ancestors[len(self.slots) :], len(self.pieces) // 8 + 1
        rows = b"".join(bits.to_bytes(width, "little") for bits in [reduce(or_, pending), *pending])
        packed = numpy.frombuffer(rows, numpy.uint8).reshape(-1, width)
        visible = numpy.unpackbits(packed, axis=1, bitorder="little")
        (nodes,) = visible[0].nonzero()
        return nodes.tolist(), visible[1:, nodes]


class _KeyValueStore:
    """A slot holds one position's keys and values for all layers. Slot 0 is padding."""

    def __init__(self, width: int) -> None:
        self.slots = numpy.zeros((1, width), numpy.float32)
        self.free: list[int] = []

    def keep(self, rows: ndarray) -> list[int]:
        if len(self.free) < len(rows):
            before, more = self.slots, len(rows) + len(self.slots) // 2
            self.slots = numpy.empty((len(before) + more, before.shape[1]), numpy.float32)
            self.slots[: len(before)] = before
            self.free[:0] = reversed(range(len(before), len(self.slots)))
        taken = [self.free.pop() for _ in rows]
        self.slots[taken] = rows
        return taken


class _Inputs:
    """It keeps copies. A view of the weights' file would keep all of that file in memory."""

    def __init__(self, stack: Stack, embeddings: ndarray) -> None:
        self._embeddings, self._scale = embeddings, numpy.float32(stack.scale)
        self._positions, self._reach = stack.positions.numpy().copy(), len(stack.relative) // 2

    def __call__(
        self, pieces: Sequence[Sequence[int]], places: ndarray, visible: ndarray
    ) -> dict[str, ndarray]:
        """``places`` [B, T] are the keys' positions, and the last Q of them the queries'."""
        width = visible.shape[1]
        real = numpy.arange(width) < numpy.array([[len(row)] for row in pieces])
        queries = places[:, -width:]
        x = self._embeddings[[piece for row in pieces for piece in row]] * self._scale
        distance = (places[:, None] - queries[:, :, None]).clip(-self._reach, self._reach)
        return {
            "x": x + self._positions.take(queries[real], axis=0, mode="clip"),
            "padded": real.cumsum().reshape(real.shape) - 1,
            "packed": numpy.flatnonzero(real),
            "relation": numpy.where(visible, distance + self._reach, -1),
        }


def _passes(items: Sequence[Item], sizes: Sequence[int]) -> Iterator[list[Item]]:
    return ([items[n] for n in rows] for rows in by_size(sizes, _ROWS_AT_ONCE, _PIECES_AT_ONCE))


class OnnxSessions:
    """A network's sessions and embeddings. Nothing here changes, so threads can share it."""

    def __init__(self, read: Callable[[], Layers], int8: bool, threads: int) -> None:
        self.encoder, self.decoder, self.output = graphs.sessions(read, int8, threads)
        layers = read()
        stacks = layers.encoder, layers.decoder
        tables = {stack.embeddings.data_ptr(): stack.embeddings for stack in stacks}
        copies = {place: table.numpy().copy() for place, table in tables.items()}
        self.source, self.target = (_Inputs(s, copies[s.embeddings.data_ptr()]) for s in stacks)
        width = layers.decoder.layers[0][0].output.in_features
        self.slot_width = 2 * len(layers.decoder.layers) * width
        self.head_width, self.types = width // layers.decoder.heads, len(layers.output)
        self.heads = len(layers.decoder.layers), layers.decoder.heads


class Network:
    """Runs a network's encoder and decoder on prefix trees, and keeps their keys and values."""

    def __init__(self, weights: OnnxSessions, alignment: Alignment) -> None:
        self._weights, self._store = weights, _KeyValueStore(weights.slot_width)
        self._heads = alignment.weights(*weights.heads).numpy().reshape(-1, 1, 1)

    def encode(self, sources: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], PrefixTree]:
        trees = {}
        for batch in _passes(sources, list(map(len, sources))):
            sizes = list(map(len, batch))
            places = numpy.tile(numpy.arange(sizes[-1]), (len(batch), 1))
            visible = (places < numpy.array(sizes)[:, None])[:, None].repeat(sizes[-1], axis=1)
            (known,) = self._weights.encoder.run(None, self._weights.source(batch, places, visible))
            slots = iter(self._store.keep(known))
            for source in batch:
                tree = trees[source] = PrefixTree([next(slots) for _ in source])
                for taken in tree.source, tree.slots:
                    weakref.finalize(tree, self._store.free.extend, taken)
        return trees

    def compute(self, trees: Sequence[PrefixTree]) -> None:
        """Runs the decoder on the nodes that are pending."""
        trees = [tree for tree in dict.fromkeys(trees) if tree.pending]
        for batch in _passes(trees, [tree.pending for tree in trees]):
            states, attention, known = self._weights.decoder.run(None, self._decoder_inputs(batch))
            slots, start = self._store.keep(known), 0
            for tree in batch:
                rows, start = slice(start, start + tree.pending), start + tree.pending
                tree.slots += slots[rows]
                tree.states.extend(states[rows])
                tree.attention.extend(attention[rows, : len(tree.source)])

    def _decoder_inputs(self, trees: list[PrefixTree]) -> dict[str, ndarray]:
        keys, width = [tree.keys() for tree in trees], trees[-1].pending
        before = max(1, *(len(nodes) - len(mask) for nodes, mask in keys))
        past = numpy.zeros((len(trees), before), numpy.int64)
        source = numpy.zeros((len(trees), max(len(tree.source) for tree in trees)), numpy.int64)
        places = numpy.zeros((len(trees), before + width), numpy.int64)
        visible = numpy.zeros((len(trees), width, before + width), bool)
        for n, (tree, (nodes, mask)) in enumerate(zip(trees, keys, strict=True)):
            columns = slice(before + len(mask) - len(nodes), before + len(mask))
            past[n, columns.start :] = [tree.slots[node] for node in nodes[: -len(mask)]]
            places[n, columns] = [tree.depths[node] for node in nodes]
            visible[n, : len(mask), columns], source[n, : len(tree.source)] = mask, tree.source
        inputs = self._weights.target(
            [tree.pieces[len(tree.slots) :] for tree in trees], places, visible
        )
        store = self._store.slots.reshape(-1, self._weights.head_width)
        return inputs | {"store": store, "past": past, "source": source, "heads": self._heads}

    def logits(self, states: Sequence[ndarray]) -> ndarray:
        return self._weights.output.run(None, {"x": numpy.stack(states)})[0]
