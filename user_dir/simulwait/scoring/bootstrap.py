"""Intervals and paired tests by bootstrap resampling of sentences (Koehn 2004)."""

import numpy

from simulwait.scoring.quality import bleu_from_statistics
from simulwait.scoring.summary import Summary

RESAMPLES = 1000
_SEED = 12345


def resample(summary: Summary) -> dict[str, numpy.ndarray]:
    """Each metric on each resampled test set. Systems with equally many sentences get the same
    sets, so their scores can be subtracted."""
    count = len(summary.traces)
    draws = numpy.random.default_rng(_SEED).multinomial(count, [1 / count] * count, RESAMPLES)
    sums = (draws @ summary.quality.bleu_statistics()).tolist()
    laal = numpy.array([latency["laal"] if latency else 0 for latency in summary.latencies])
    timed = numpy.array([latency is not None for latency in summary.latencies])
    return {
        "bleu": numpy.array([bleu_from_statistics(row) for row in sums]),
        "ribes": draws
        @ summary.quality.ribes
        / numpy.maximum(draws @ summary.quality.is_sentence, 1),
        "laal": draws @ laal / numpy.maximum(draws @ timed, 1),
    }


def interval(scores: numpy.ndarray) -> list[float]:
    """The middle 95%."""
    return numpy.percentile(scores, [2.5, 97.5]).tolist()


def p_value(differences: numpy.ndarray) -> float:
    """Two-sided: twice the share of sets in which the difference has its rarer sign."""
    rarer = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(1.0, 2 * (int(rarer) + 1) / (len(differences) + 1))
