"""What a fresh translation adds to the words that are committed already."""

import re
from collections.abc import Sequence


def _bare(unit: str) -> str:
    return re.sub(r"^\W+|\W+$", "", unit).casefold() or unit.strip()


def _overlap(committed: list[str], fresh: list[str]) -> int:
    """The length of the start of ``fresh`` that has the least edit distance to ``committed``."""
    distances = list(range(len(fresh) + 1))
    for done, old in enumerate(committed, 1):
        before, distances = distances, [done]
        for n, new in enumerate(fresh):
            distances.append(min(before[n] + (old != new), before[n + 1] + 1, distances[n] + 1))
    return min(range(len(fresh) + 1), key=lambda n: (distances[n], abs(n - len(committed))))


def remainder(committed: Sequence[str], fresh: Sequence[str], are_words: bool) -> list[str]:
    """The units of ``fresh`` that have not been said.

    Each committed word stands for one fresh word: the same word if there is one, or else one that
    is in its place. So a word that the fresh translation puts earlier comes late, but is not lost.
    """
    old, new = list(map(_bare, committed)), list(map(_bare, fresh))
    # A draft's last word is never committed, so no other word can stand for it.
    overlap = _overlap(old, new if new[-1:] == old[-1:] else new[:-1])
    if not are_words:  # Single characters out of their order could not be read.
        return list(fresh[overlap:])
    left, changed = dict(enumerate(new)), []
    for place, word in enumerate(old):
        # A short word further on, such as an article, is more likely another use of it.
        same = [n for n in left if left[n] == word and (n < overlap or len(word) > 3)]
        if same:
            del left[same[0]]
        else:
            changed.append(place)
    for place in changed:
        # No other word can stand for a number.
        near = [(abs(n - place), n) for n in left if n < overlap and not re.search(r"\d", left[n])]
        if near:
            del left[min(near)[1]]
    return [fresh[n] for n in left]
