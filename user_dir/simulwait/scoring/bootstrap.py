"""Intervals and paired tests, by bootstrap resampling of sentences (Koehn 2004) and of seeds."""

from collections.abc import Sequence
from functools import lru_cache

import numpy

from simulwait.scoring.quality import bleu_from_statistics
from simulwait.scoring.summary import Summary

RESAMPLES = 1000
_SEED = 12345


@lru_cache(maxsize=4)
def _draws(count: int, stream: int = 0) -> numpy.ndarray:
    """[resamples, count]: how often each item is drawn. Systems with equally many sentences get the
    same sets, so their scores can be subtracted."""
    generator = numpy.random.default_rng(_SEED + stream)
    return generator.multinomial(count, [1 / count] * count, RESAMPLES).astype(float)


def means(values: Sequence[float | None]) -> numpy.ndarray:
    """The mean of the sentences that have a value, on each resampled test set."""
    draws, known = _draws(len(values)), [value is not None for value in values]
    return draws @ [value or 0 for value in values] / numpy.maximum(draws @ known, 1)


def resample(summary: Summary) -> dict[str, numpy.ndarray]:
    """Each metric on each resampled test set."""
    draws, quality = _draws(len(summary.traces)), summary.quality
    sums = (draws @ quality.bleu_statistics).round().astype(int).tolist()
    return {
        "bleu": numpy.array([bleu_from_statistics(row) for row in sums]),
        "ribes": draws @ quality.ribes / numpy.maximum(draws @ quality.is_sentence, 1),
        "laal": means(summary.each("laal")),
    }


def over_seeds(scores: Sequence[numpy.ndarray] | numpy.ndarray, side: int = 0) -> numpy.ndarray:
    """From each seed's scores on the resampled test sets, the mean of seeds that are drawn anew for
    each set. The two ``side``s of a test, 0 and 1, draw their seeds independently."""
    weights = _draws(len(scores), 1 + side) / len(scores)
    return numpy.einsum("rs,sr...->r...", weights, numpy.array(scores))


def interval(scores: numpy.ndarray) -> list[float]:
    """The middle 95%."""
    return numpy.percentile(scores, [2.5, 97.5]).tolist()


def p_value(differences: numpy.ndarray) -> float:
    """Two-sided: twice the share of sets in which the difference has its rarer sign."""
    rarer = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(1.0, 2 * (int(rarer) + 1) / (len(differences) + 1))
