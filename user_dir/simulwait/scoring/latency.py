"""Latency of one sentence.

``delays`` has, for each target unit, the source words read when it was written. AL, LAAL, AP and
DAL are computed as SimulEval 1.1.4 does, with the reference's length.
"""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import fmean

from simulwait.core.trace import Trace


def lagging(delays: Sequence[float], pace: float) -> float:
    """The mean lag, in words or in seconds, behind one who writes a unit at every ``pace``."""
    return fmean(delay - j * pace for j, delay in enumerate(delays))


def _differentiable_lagging(delays: Sequence[float], source: float) -> float:
    lags, worst = [], -float("inf")
    for j, delay in enumerate(delays):
        worst = max(worst, delay - j * source / len(delays))
        lags.append(worst)
    return fmean(lags)


def _token_delay(delays: Sequence[float]) -> float:
    """ATD (Kano et al. 2023): reading and writing run side by side, a time step for each unit.

    A unit is matched with the source word of its own number, less the surplus of output over
    input before its chunk, and at most with the last word read.
    """
    gaps, clock, surplus, read = [], 0.0, 0.0, 0.0
    for j, delay in enumerate(delays):
        if delay != read:
            surplus, read = max(0, j - read), delay
        clock = max(clock, delay) + 1
        gaps.append(clock - min(j + 1 - surplus, delay))
    return fmean(gaps)


def reference_length(reference: str, unit: str) -> int:
    """As SimulEval counts it: the spaces too are characters."""
    return max(1, len(reference.split() if unit == "word" else reference))


def word_latencies(delays: Sequence[float], source: float, reference: int) -> dict[str, float]:
    """SimulEval's measures of latency for one sentence, by their names."""
    # Up to the first unit that was written at the source's end.
    counted = delays[: 1 + next((j for j, d in enumerate(delays) if d >= source), len(delays))]
    return {
        "al": lagging(counted, source / reference),
        "laal": lagging(counted, source / max(reference, len(delays))),
        "ap": sum(delays) / (source * reference),
        "dal": _differentiable_lagging(delays, source),
        "atd": _token_delay(delays),
    }


def yaal(delays: Sequence[float], source: float, reference: int) -> float | None:
    """LAAL over the units that were written before the source's end, as OmniSTEval computes it."""
    counted = list(takewhile(lambda delay: delay < source, delays))
    return lagging(counted, source / max(reference, len(delays))) if counted else None


def paper_latency(trace: Trace) -> int:
    """The first source piece, plus each one that the policy waited for before the last write.

    That is k for wait-k and I for a full sentence, as in the paper's tables. Two kinds of read are
    not the policy's waits: those after the translation has finished, and those that the decoder
    forces at an early ``</s>``.
    """
    reads = trace.piece_delays or [trace.source_piece_count or 0]
    waits = sum(max(0, after - before - 1) for before, after in pairwise(reads))
    return reads[0] + waits - (trace.forced_waits or 0)
