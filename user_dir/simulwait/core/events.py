"""What a source tells a talk, and the events that the talk gives out.

Every ``time`` is in seconds on the talk's clock. A ``ready`` time also counts the computing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from simulwait.core.trace import Trace
from simulwait.core.words import Word


@dataclass(frozen=True)
class Words:
    """Source words that became known at one time. Typed words have no time."""

    time: float | None
    words: Sequence[Word] = ()
    tentative: str = ""  # what a recogniser has heard after them, which may still change
    ready: float = 0.0


@dataclass(frozen=True)
class Pause:
    """Nobody has spoken between the last word and this time."""

    time: float


@dataclass(frozen=True)
class End:
    """The open sentence ends here. If ``is_last``, the talk ends too."""

    time: float | None = None
    is_last: bool = False


@dataclass(frozen=True)
class Turn:
    """Another speaker begins, which ends a sentence. Each channel gives it out again."""

    type: ClassVar[str] = "turn"
    time: float
    speaker: str = ""
    language: str = ""


@dataclass(frozen=True)
class Gap:
    """The source was lost for so many seconds from this time. Each channel gives it out again."""

    type: ClassVar[str] = "gap"
    time: float
    seconds: float
    language: str = ""


@dataclass(frozen=True)
class Text:
    """A committed unit. The ``text`` of a sentence's units, joined as it is, is the sentence."""

    type: ClassVar[str] = "text"
    time: float
    ready: float
    language: str
    unit: str  # a word or a character, as it is scored; empty if the text is a late suffix
    text: str  # the same as people read it, with any space before it


@dataclass(frozen=True)
class SentenceEnd:
    """The end of a sentence, after all of its ``Text`` events."""

    type: ClassVar[str] = "sentence"
    time: float
    language: str
    text: str  # the whole sentence, as people read it
    trace: Trace


@dataclass(frozen=True)
class Open:
    """The sentence that has not ended yet. ``draft`` and ``tentative`` may still change."""

    type: ClassVar[str] = "open"
    time: float
    language: str
    text: str
    draft: str  # goes on from ``text``, with any space before it
    source: str
    tentative: str  # goes on from ``source``


Input: TypeAlias = Words | Pause | End | Turn | Gap
Event: TypeAlias = Text | SentenceEnd | Turn | Gap | Open
