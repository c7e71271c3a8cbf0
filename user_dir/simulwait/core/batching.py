"""Streams share their decoding steps, because most of a step's time goes into reading weights."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from simulwait.core.decoder import Decoder
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.stream import Stream


def _by_decoder(streams: Iterable[Stream]) -> dict[Decoder, list[Hypothesis]]:
    leaders: dict[Hashable, Decoder] = {}
    groups: dict[Decoder, list[Hypothesis]] = defaultdict(list)
    for stream in streams:
        if paths := stream.unfinished():
            groups[leaders.setdefault(stream.decoder.batch_key, stream.decoder)] += paths
    return groups


def advance(streams: Iterable[Stream]) -> None:
    """One step of each busy stream. Its time goes into reading the weights, which they share."""
    for decoder, paths in _by_decoder(streams).items():
        decoder.step(paths)


def catch_up(streams: Sequence[Stream], positions: int) -> None:
    """All the steps that the streams can take, in batches of so many source positions."""
    while groups := _by_decoder(streams):
        for decoder, paths in groups.items():
            decoder.run(paths, positions)
