"""Checks stand between a model's draft and the reader. They keep what the source said."""

from collections.abc import Generator, Sequence
from copy import copy
from typing import NamedTuple, TypeAlias

from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.policy import Policy

UNKNOWN = "\ue000"  # In a draft's text, it stands for a character that the model cannot write.
UNTRANSLATED = "[not translated:"  # A model that has failed says so with this, and the source.


class Retry(NamedTuple):
    """A request to translate some source positions by themselves, under another policy."""

    positions: range
    policy: Policy


Review: TypeAlias = Generator[Retry, Hypothesis, None]


class Check:
    """One check of one sentence's translation. A subclass overrides the methods where it steps in.

    It must give the same result however late it is called. So it may look only at as many of the
    source's ``words`` as it is told have been read.
    """

    words: Sequence[str] = ()

    def show(self, text: str, number: int, has_ended: bool) -> str | None:
        """What the model is shown for source word ``number``. None waits for the next word."""
        return text

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        """Whether the token must wait for more source, whatever the policy says."""
        return False

    def review(self, hypothesis: Hypothesis) -> Review:
        """May change the tokens after the ``early`` ones, once the translation is finished. It is
        sent the result of each ``Retry`` that it yields."""
        yield from ()

    def correct(self, text: str, read: int, is_last: bool) -> str:
        """What the reader gets for more committed text. Some may be kept for the next call."""
        return text

    def missing(self) -> list[str]:
        """What the translation must still be given, at its end."""
        return []


class Checks:
    """A sentence's checks. The source passes them in their order, and the target in reverse."""

    def __init__(self, checks: Sequence[Check], words: Sequence[str]) -> None:
        self._checks = checks
        for check in checks:
            check.words = words
        # These run for every token, so those that do nothing are left out.
        self._holding = [c for c in checks if type(c).holds is not Check.holds]
        self._correcting = [c for c in checks[::-1] if type(c).correct is not Check.correct]

    def show(self, word: str, number: int, has_ended: bool) -> str | None:
        for check in self._checks:
            if (shown := check.show(word, number, has_ended)) is None:
                return None
            word = shown
        return word

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        return any(check.holds(hypothesis, token) for check in self._holding)

    def review(self, hypothesis: Hypothesis) -> Review:
        for check in reversed(self._checks):
            yield from check.review(hypothesis)

    def correct(self, text: str, read: int, is_last: bool = False) -> str:
        for check in self._correcting:
            text = check.correct(text, read, is_last)
        return text.replace(UNKNOWN, "")

    def missing(self) -> list[str]:
        return [text for check in self._checks for text in check.missing()]

    def copy(self) -> "Checks":
        """For a draft, which must leave no trace. A check keeps its state in immutable values."""
        twin = copy(self)
        twin._correcting = list(map(copy, self._correcting))
        return twin
