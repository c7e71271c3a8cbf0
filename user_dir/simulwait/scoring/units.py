"""Text without spaces is counted in characters, whatever the system that made a trace counted."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from simulwait.core.trace import Trace
from simulwait.core.words import split
from simulwait.text.reading import is_unsegmented


def in_comparable_units(traces: Sequence[Trace]) -> Sequence[Trace]:
    if is_unsegmented([trace.source for trace in traces]):
        traces = list(map(_source_by_characters, traces))
    if is_unsegmented([trace.reference or "" for trace in traces]):
        traces = list(map(_target_by_characters, traces))
    return traces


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
