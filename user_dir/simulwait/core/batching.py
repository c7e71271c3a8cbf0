"""Streams share their decoding steps, because most of a step's time goes into reading weights."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import cycle, islice

from simulwait.core.decoder import Decoder, Decoding
from simulwait.core.errors import InputError
from simulwait.core.stream import Stream
from simulwait.core.trace import Trace

_TEXTS_AT_ONCE = 10_000


def open_stream(decoder: Decoder, split: bool, unit: str | None) -> Stream:
    """A new stream. With ``split``, it finds the sentence ends in its text."""
    if unit not in (None, "word", "char"):
        raise InputError(f"unit must be word or char, not {unit!r}")
    model = decoder.model
    return Stream(decoder, model.segmenter if split else None, unit or model.info.target_unit)


def translate_by_each(
    decoders: Sequence[Decoder], texts: Iterable[str], split: bool, unit: str | None = None
) -> list[list[Trace]]:
    """Each decoder's traces of the texts. Each has a stream, and all streams share their steps."""
    traces: list[list[Trace]] = [[] for _ in decoders]
    rest = iter(texts)
    while part := list(islice(rest, _TEXTS_AT_ONCE)):
        streams = [open_stream(decoder, split, unit) for _ in part for decoder in decoders]
        for n, stream in enumerate(streams):
            stream.feed(part[n // len(decoders)])
            stream.close()
        catch_up(streams)
        for of_decoder, stream in zip(cycle(traces), streams):
            stream.take()
            of_decoder.append(stream.trace)
    return traces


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
    proposer, policies = decoder.proposer, len({id(h.policy) for h in hypotheses})
    for batch in _batches(hypotheses, proposer.batch_positions(policies)):
        while batch := [h for h in batch if h.busy]:
            decoder.step(proposer.due(batch))


def _batches(hypotheses: Sequence[Decoding], positions: int) -> Iterator[list[Decoding]]:
    batch: list[Decoding] = []
    for h in sorted(hypotheses, key=lambda h: (len(h.source), h.pieces)):
        if batch and (len(batch) + 1) * len(h.source) > positions:
            yield batch
            batch = []
        batch.append(h)
    yield batch
