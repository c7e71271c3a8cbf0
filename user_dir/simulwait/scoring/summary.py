"""All the scores of one system on one test set."""

import logging
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any

from simulwait.scoring.instances import Instance, target_unit
from simulwait.scoring.latency import paper_latency, reference_length, word_latencies
from simulwait.scoring.quality import Quality

logger = logging.getLogger(__name__)


class Summary:
    def __init__(self, instances: Sequence[Instance], tokenize: str) -> None:
        self.instances = instances
        self.unit = target_unit(instances)
        references = [instance.reference or "" for instance in instances]
        self.quality = Quality([i.prediction for i in instances], references, tokenize)
        # None where nothing was written, which SimulEval too leaves out of its means.
        self.latencies = [
            word_latencies(i.delays, i.source_length, reference_length(reference, self.unit))
            if i.delays and i.source_length
            else None
            for i, reference in zip(instances, references, strict=True)
        ]

    def scores(self) -> dict[str, Any]:
        scores = {
            **self.quality.scores(),
            "sentences": len(self.instances),
            "target_unit": self.unit,
        }
        if timed := [latency for latency in self.latencies if latency]:
            scores |= {name: fmean(latency[name] for latency in timed) for name in timed[0]}
        if silent := sum(not i.delays and i.source_length > 0 for i in self.instances):
            logger.warning("%d sentences have no translation, and count in no latency", silent)
        return scores | waiting_scores([i for i in self.instances if i.source_length])


def waiting_scores(instances: Sequence[Instance]) -> dict[str, Any]:
    """In pieces where the log has them; otherwise all that can be said in words."""
    pieces = [
        (i.piece_delays, i.source_piece_count)
        for i in instances
        if i.piece_delays is not None and i.source_piece_count is not None
    ]
    if not instances:
        return {}
    # A first piece may be a bare word mark, or half a word, and then a reader sees nothing of it.
    silent = fmean(_at_end(i.delays, i.source_length) for i in instances)
    if len(pieces) < len(instances):
        return {"waited_to_end": silent, "silent_to_end": silent}
    latencies = [paper_latency(*sentence) for sentence in pieces]
    return {
        "latency_mean": fmean(latencies),
        "latency_sd": pstdev(latencies),
        "waited_to_end": fmean(_at_end(*sentence) for sentence in pieces),
        "silent_to_end": silent,
        "waits": fmean(i.waits or 0 for i in instances),
        "repeats": fmean(i.repeats or 0 for i in instances),
    }


def _at_end(delays: Sequence[float], length: int) -> bool:
    """Whether nothing was written before the last of the source was read."""
    return not delays or delays[0] >= length
