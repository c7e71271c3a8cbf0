"""RIBES (Isozaki et al. 2010), with the official scorer's default settings."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

_PRECISION_POWER, _BREVITY_POWER = 0.25, 0.10


def ribes(hypothesis: str, reference: str) -> float:
    """One sentence's score, from 0 to 1. Words are split at spaces and lower-cased.

    A word is found in the reference by the shortest context, left before right, with which it
    occurs exactly once in each sentence.
    """
    said, meant = hypothesis.lower().split(), reference.lower().split()
    right, mirrored = _unique_matches(said, meant), _unique_matches(said[::-1], meant[::-1])
    places = {n: place for n, (_, place) in right.items()}
    for n, (length, place) in mirrored.items():
        if length <= right.get(len(said) - 1 - n, (math.inf,))[0]:
            places[len(said) - 1 - n] = len(meant) - 1 - place
    order = [places[n] for n in sorted(places)]
    if len(order) >= 2:
        kendall = _rising_pairs(order) / math.comb(len(order), 2)
    elif len(order) == len(meant) == 1:
        kendall = 1.0
    else:
        return 0.0
    brevity = min(1.0, math.exp(1 - len(meant) / len(said)))
    return kendall * (len(order) / len(said)) ** _PRECISION_POWER * brevity**_BREVITY_POWER


def _rising_pairs(numbers: Sequence[int]) -> int:
    count, earlier = 0, list[int]()
    for number in numbers:
        earlier.insert(smaller := bisect_left(earlier, number), number)
        count += smaller
    return count


def _unique_matches(said: list[str], meant: list[str]) -> dict[int, tuple[int, int]]:
    """For each place in ``said``: the length of the shortest phrase from there on that occurs
    exactly once in each sentence, and its place in ``meant``.

    The two suffixes that begin with such a phrase are neighbours among all sorted suffixes, and
    share more words with each other than with their other neighbours.
    """
    starts, shared = _sorted_suffixes([*said, "", *meant, " "])
    matches = {}
    for n in range(1, len(starts)):
        first, second = sorted(starts[n - 1 : n + 1])
        ambiguous = max(shared[n - 1], shared[n + 1])
        if first < len(said) < second and shared[n] > ambiguous:
            matches[first] = ambiguous + 1, second - len(said) - 1
    return matches


def _sorted_suffixes(words: list[str]) -> tuple[list[int], list[int]]:
    """The suffix array, by prefix doubling, and the words that each suffix shares with the one
    before it, by Kasai's method. The last word must occur only once."""
    size, width = len(words), 1
    ranks = _ranks(words)
    while max(ranks) < size - 1:
        ranks = _ranks(list(zip(ranks, ranks[width:] + [-1] * width, strict=False)))
        width *= 2
    starts, shared, length = sorted(range(size), key=ranks.__getitem__), [0] * (size + 1), 0
    for start, rank in enumerate(ranks):
        while rank and words[start + length] == words[starts[rank - 1] + length]:
            length += 1
        shared[rank] = length if rank else 0
        length = max(0, shared[rank] - 1)
    return starts, shared


def _ranks(keys: Sequence[Any]) -> list[int]:
    numbers = {key: n for n, key in enumerate(sorted(set(keys)))}
    return [numbers[key] for key in keys]
