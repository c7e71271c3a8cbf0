"""All the scores of one system on one test set."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, pstdev
from typing import Any

import numpy

from simulwait.core.trace import Trace
from simulwait.scoring.latency import paper_latency, reference_length, word_latencies, yaal
from simulwait.scoring.quality import Quality
from simulwait.scoring.units import in_comparable_units

logger = logging.getLogger(__name__)


class Summary:
    """The quality and the latencies of traces that have their references."""

    def __init__(
        self, traces: Sequence[Trace], tokenize: str | None, unit: str | None = None
    ) -> None:
        self.traces = traces = in_comparable_units(traces, unit)
        self.unit = traces[0].target_unit
        references = [trace.reference or "" for trace in traces]
        self.quality = Quality([t.text for t in traces], references, tokenize)
        # None where nothing was written, which SimulEval too leaves out of its means.
        self.latencies = [
            word_latencies(t.delays, t.source_length, self._length(t))
            if t.delays and t.source_length
            else None
            for t in traces
        ]

    def _length(self, trace: Trace) -> int:
        """The reference's length. Its pieces are not known, so the translation's own stand in, as
        they do in the definition of AL (Ma et al. 2019)."""
        if self.unit == "piece":
            return max(1, len(trace.delays))
        return reference_length(trace.reference or "", self.unit)

    def each(self, latency: str) -> list[float | None]:
        """For each sentence."""
        if latency != "yaal":
            return [own[latency] if own else None for own in self.latencies]
        return [yaal(t.delays, t.source_length, self._length(t)) for t in self.traces]

    def scores(self) -> dict[str, Any]:
        scores = {
            **self.quality.scores(),
            "sentences": len(self.traces),
            "target_unit": self.unit,
        }
        if timed := [latency for latency in self.latencies if latency]:
            scores |= {name: fmean(latency[name] for latency in timed) for name in timed[0]}
        if early := [lag for lag in self.each("yaal") if lag is not None]:
            scores["yaal"] = fmean(early)
        if silent := sum(not t.delays and t.source_length > 0 for t in self.traces):
            logger.warning("%d sentences have no translation, and count in no latency", silent)
        return scores | waiting_scores([t for t in self.traces if t.source_length])

    def by_length(self) -> list[dict[str, Any]]:
        """BLEU and LAAL for the shortest, the middle and the longest third of the sources."""
        lengths = numpy.array([trace.source_length for trace in self.traces])
        edges = sorted({0, *numpy.quantile(lengths, [1 / 3, 2 / 3, 1], method="lower").tolist()})
        laal, parts = self.each("laal"), []
        for low, high in pairwise(edges):
            members = numpy.flatnonzero((low < lengths) & (lengths <= high)).tolist()
            lags = [lag for n in members if (lag := laal[n]) is not None]
            words = [int(lengths[members].min()), high]
            scores = {"bleu": self.quality.bleu(members), "laal": fmean(lags) if lags else None}
            parts.append({"words": words, "sentences": len(members), **scores})
        return parts


def waiting_scores(traces: Sequence[Trace]) -> dict[str, Any]:
    """In pieces where the log has them; otherwise all that can be said in words."""
    pieces = [
        (t.piece_delays, t.source_piece_count)
        for t in traces
        if t.piece_delays is not None and t.source_piece_count is not None
    ]
    if not traces:
        return {}
    # A first piece may be a bare word mark, or half a word, and then a reader sees nothing of it.
    silent = fmean(_at_end(t.delays, t.source_length) for t in traces)
    if len(pieces) < len(traces):
        return {"waited_to_end": silent, "silent_to_end": silent}
    latencies = [paper_latency(trace) for trace in traces]
    return {
        "latency_mean": fmean(latencies),
        "latency_sd": pstdev(latencies),
        "waited_to_end": fmean(_at_end(*sentence) for sentence in pieces),
        "silent_to_end": silent,
        "waits": fmean(t.waits or 0 for t in traces),
        "repeats": fmean(t.repeats or 0 for t in traces),
    }


def _at_end(delays: Sequence[float], length: int) -> bool:
    """Whether nothing was written before the last of the source was read."""
    return not delays or delays[0] >= length
