"""What the search adds to the tokens' scores: a ban on some tokens, and a bonus for terms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from numpy import ndarray

# This is added to the log-probability of each token of a term but the first. A bonus for the first
# would bring in terms that nobody said.
_BONUS = 3.0


@dataclass(eq=False, slots=True)
class TermStart:
    """Some first tokens of one or more terms. The root of this trie has no tokens."""

    credit: float = 0.0  # the bonus so far, which is taken back unless a term is completed
    following: dict[int, TermStart] = field(default_factory=dict)


class Bias:
    """Favours the terms, which are given as tokens. ``general`` has a score for each token."""

    def __init__(self, general: ndarray, blank: int, terms: Iterable[Sequence[int]] = ()) -> None:
        self.root, self._blank, self._general = TermStart(), blank, general
        for term in sorted(filter(None, terms), key=len):
            node = self.root
            for token in term:
                credit = 0.0 if node is self.root else node.credit + _BONUS
                node = node.following.setdefault(token, TermStart(credit))
            node.credit = 0.0

    def scores(self, node: TermStart) -> ndarray:
        """What is added to each token's score, in a text that ends with the node's tokens."""
        if node is self.root:
            return self._general
        scores, following = self._general - node.credit, list(node.following)
        scores[following] = self._general[following] + _BONUS
        scores[self._blank] = self._general[self._blank]
        return scores

    def after(self, node: TermStart, token: int) -> TermStart:
        return node.following.get(token) or self.root.following.get(token) or self.root
