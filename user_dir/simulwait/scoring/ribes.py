"""RIBES (Isozaki et al. 2010), with the official scorer's default settings."""

import math
from collections.abc import Sequence
from itertools import combinations

_PRECISION_POWER, _BREVITY_POWER = 0.25, 0.10


def ribes(hypothesis: str, reference: str) -> float:
    """One sentence's score, from 0 to 1. Words are split at spaces and lower-cased."""
    said, meant = hypothesis.lower().split(), reference.lower().split()
    order = [place for i in range(len(said)) if (place := _align(i, said, meant)) is not None]
    if len(order) >= 2:
        kendall = sum(a < b for a, b in combinations(order, 2)) / math.comb(len(order), 2)
    elif len(order) == len(meant) == 1:
        kendall = 1.0
    else:
        return 0.0
    brevity = min(1.0, math.exp(1 - len(meant) / len(said)))
    return kendall * (len(order) / len(said)) ** _PRECISION_POWER * brevity**_BREVITY_POWER


def _align(i: int, said: Sequence[str], meant: Sequence[str]) -> int | None:
    """Where word ``i`` stands in the reference: found by the shortest context, left before
    right, with which it occurs exactly once in each sentence."""
    sentences = said, meant
    everywhere = [[p for p, word in enumerate(words) if word == said[i]] for words in sentences]
    candidates = {-1: everywhere, 1: everywhere}  # by direction: the places that still match
    for width in range(len(said)):
        for direction, places in list(candidates.items()):
            offset = direction * width
            if not (0 <= i + offset < len(said) and places[1]):
                del candidates[direction]
                continue
            own, other = candidates[direction] = [
                [
                    p
                    for p in ps
                    if 0 <= p + offset < len(words) and words[p + offset] == said[i + offset]
                ]
                for ps, words in zip(places, sentences, strict=True)
            ]
            if len(own) == len(other) == 1:
                return other[0]
    return None
