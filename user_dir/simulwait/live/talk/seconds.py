"""How far a talk's sentences trail the speaker, and its log for the scorers."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from simulwait.core.trace import Trace
from simulwait.core.words import without_spaces
from simulwait.scoring.latency import lagging


def trailing(sentences: Sequence[Trace], computing: bool) -> dict[str, float]:
    """The mean lag, start offset and end offset in seconds, over the sentences that have a
    translation."""
    rows = []
    for trace in sentences:
        if trace.span and trace.times and trace.computed_times:
            (start, end), times = trace.span, trace.computed_times if computing else trace.times
            counted = [time - start for time in times[: 1 + sum(t < end for t in trace.times)]]
            # As in LAAL; the source stands in for a reference, or lost text would lower the lag.
            lag = lagging(counted, (end - start) / max(len(times), trace.source_length))
            rows.append((lag, times[0] - start, times[-1] - end))
    means = map(fmean, zip(*rows, strict=True))
    return dict(zip(("lag", "start_offset", "end_offset"), means, strict=False))


def talk_log(name: str, sentences: Sequence[Trace], seconds: float) -> dict[str, Any]:
    """A line as ``omnisteval longform`` reads it, in milliseconds, and the source as text."""
    spaced = all(trace.target_unit == "word" for trace in sentences)
    transcript = without_spaces(" ".join(trace.source for trace in sentences))
    return {
        "source": name,
        "prediction": (" " * spaced).join(filter(None, (trace.prediction for trace in sentences))),
        "delays": [round(1000 * time) for trace in sentences for time in trace.times or ()],
        "elapsed": [round(1000 * t) for trace in sentences for t in trace.computed_times or ()],
        "source_length": round(1000 * seconds),
        "transcript": re.sub(" (?=[,.?!]( |$))", "", transcript),
    }
