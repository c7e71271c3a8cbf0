"""The units of latency. By default, text without spaces is counted in characters, whatever the
system that made a trace counted."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from simulwait.core.errors import InputError
from simulwait.core.trace import Trace
from simulwait.core.words import split
from simulwait.text.reading import is_unsegmented


def in_comparable_units(traces: Sequence[Trace], unit: str | None = None) -> Sequence[Trace]:
    """The traces with their delays in the target ``unit``: ``word``, ``char`` or ``piece``. Pieces
    are counted in the source too."""
    if unit == "piece":
        return list(map(_by_pieces, traces))
    if unit == "word" and any(trace.target_unit == "char" for trace in traces):
        raise InputError("the log counts characters, so it has no latency in words")
    if is_unsegmented([trace.source for trace in traces]):
        traces = list(map(_source_by_characters, traces))
    if unit == "char" or (not unit and is_unsegmented([t.reference or "" for t in traces])):
        traces = list(map(_target_by_characters, traces))
    return traces


def _by_pieces(trace: Trace) -> Trace:
    if trace.piece_delays is None or trace.source_piece_count is None:
        raise InputError("the log has no pieces; `simulwait translate --format jsonl` writes them")
    length = trace.source_piece_count
    return replace(trace, target_unit="piece", delays=trace.piece_delays, source_length=length)


def _source_by_characters(trace: Trace) -> Trace:
    read = [0, *accumulate(len(split(word, characters=True)) for word in trace.source.split())]
    if trace.source_length != len(read) - 1:
        return trace
    return replace(trace, delays=[read[int(d)] for d in trace.delays], source_length=read[-1])


def _target_by_characters(trace: Trace) -> Trace:
    if trace.target_unit == "char":
        return trace
    words = zip(trace.text.split(), trace.delays, strict=True)
    return replace(trace, target_unit="char", delays=[delay for word, delay in words for _ in word])
