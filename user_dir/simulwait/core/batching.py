"""Streams share their decoding steps, because most of a step's time goes into reading weights."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from simulwait.core.decoder import Decoder, Decoding
from simulwait.core.stream import Stream


def _by_decoder(streams: Iterable[Stream]) -> dict[Decoder, list[Decoding]]:
    leaders: dict[Hashable, Decoder] = {}
    groups: dict[Decoder, list[Decoding]] = defaultdict(list)
    for stream in streams:
        if unfinished := stream.unfinished():
            groups[leaders.setdefault(stream.decoder.batch_key, stream.decoder)] += unfinished
    return groups


def advance(streams: Iterable[Stream]) -> None:
    """Takes one step in each busy stream."""
    for decoder, batch in _by_decoder(streams).items():
        decoder.step(batch)


def catch_up(streams: Sequence[Stream]) -> None:
    """Takes all the steps that the streams can take."""
    while groups := _by_decoder(streams):
        for decoder, hypotheses in groups.items():
            decode(decoder, hypotheses)


def decode(decoder: Decoder, hypotheses: Sequence[Decoding]) -> None:
    """Takes each hypothesis as far as it can go, in batches of sources of a similar length."""
    policies = len({id(h.policy) for h in hypotheses})  # They share the work on a source.
    positions = decoder.model.info.batch_positions * policies // max(1, decoder.search.size)
    for batch in _batches(hypotheses, positions):
        while batch := [h for h in batch if h.busy]:
            decoder.step(_furthest_behind(batch) if decoder.drafter else batch)


def _batches(hypotheses: Sequence[Decoding], positions: int) -> Iterator[list[Decoding]]:
    batch: list[Decoding] = []
    for h in sorted(hypotheses, key=lambda h: (len(h.source), h.pieces)):
        if batch and (len(batch) + 1) * len(h.source) > positions:
            yield batch
            batch = []
        batch.append(h)
    yield batch


def _furthest_behind(batch: list[Decoding]) -> list[Decoding]:
    """A ``Drafter`` encodes each prefix afresh, so all that need a prefix should need it at once.
    Those that have come to the end of their source wait, and share the last step."""
    due = [h.wanted if h.wanted < len(h.source) else math.inf for h in batch]
    least = min(due)
    return [h for h, read in zip(batch, due, strict=True) if read == least]
