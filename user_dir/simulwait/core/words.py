"""The stages before the model: which words were said, and where their sentences end."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from simulwait.core.errors import InputError

if TYPE_CHECKING:
    from numpy import ndarray

MAX_WORDS = 2000  # in a source sentence
MAX_WORD_LENGTH = 1000  # characters in a source word
CLOSERS = "\"'”’“»«)]）」』"  # which may follow a sentence's final mark

# The scripts that put no spaces between words, with their punctuation.
SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = re.compile(
    f"[{SOUTH_EAST_ASIAN}\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff]"
)
_CHARACTERS = re.compile(f"({UNSPACED.pattern})")


class Word(NamedTuple):
    """A source word or, in a script without spaces, a character."""

    text: str
    start: float | None = None  # seconds
    end: float | None = None
    breaks: int = 0  # the line ends before it
    joins: bool = False  # whether it is a mark or a last part of the word before, found late


class Recogniser(Protocol):
    """Finds the words in one voice. Their times count from its first sample."""

    @property
    def tentative(self) -> str:
        """The words that it has heard but not given out. They may still change."""

    @property
    def is_speaking(self) -> bool:
        """False in a pause, once it has given out all the words before the pause."""

    def push(self, samples: "ndarray") -> list[Word]:
        """Take any amount of mono sound at 16 kHz, and return the words that are now safe."""

    def flush(self) -> list[Word]:
        """Return all the words that are left. More sound may follow."""

    def add_terms(self, terms: Iterable[str]) -> None:
        """Names and terms that the speaker may use, as they are spelled."""


class Cut(NamedTuple):
    """A sentence's end, as a ``Segmenter`` has found it."""

    length: int  # words in the sentence that has ended; any others begin the next
    mark: str = ""  # final punctuation that it lacks, and that the model expects


class Segmenter(Protocol):
    """Finds the sentence ends of one text. It may know of an end only some words later."""

    undecided: int  # the last words, which may begin another sentence and are not to be read yet

    def push(self, word: Word) -> Sequence[Cut]: ...

    @property
    def ending_pause(self) -> float:
        """The seconds of silence that would end the sentence here."""

    def finish(self) -> Sequence[Cut]:
        """The text has ended. Words that are left after these cuts are its last sentence."""


def split(text: str, characters: bool = False) -> list[str]:
    """Split at any white space, as SimulEval does, with accents and kana composed.

    With ``characters``, each one of a script without spaces is a word.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
        text = _CHARACTERS.sub(r" \1 ", text) if characters else text
    return text.split()


def unsplit(words: Sequence[str], characters: bool = False) -> str:
    """Joins words into a text. It is the inverse of ``split``."""
    text = " ".join(words)
    return without_spaces(text) if characters else text


def without_spaces(text: str) -> str:
    """Drops each space beside a character of a script without spaces. "New York" keeps its own."""
    if text.isascii():
        return text
    return re.sub(f"(?<={UNSPACED.pattern}) | (?={UNSPACED.pattern})", "", text)


def check_words(words: Sequence[str]) -> None:
    """Refuses a word that is too long."""
    if any(len(word) > MAX_WORD_LENGTH for word in words):
        raise InputError(f"a word has over {MAX_WORD_LENGTH} characters")


def check_sentence(length: int) -> None:
    """Refuses a sentence of too many words."""
    if length > MAX_WORDS:
        raise InputError(f"the sentence has over {MAX_WORDS} words; put one sentence on a line")
