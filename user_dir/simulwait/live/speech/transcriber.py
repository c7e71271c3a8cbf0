"""What a model does for ``StreamingRecogniser``: it finds the next words in a window of speech."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from numpy import ndarray

from simulwait.core.words import UNSPACED
from simulwait.live.speech import RATE


class TimedWord(NamedTuple):
    """A word that a model has heard, with its place in the sound."""

    text: str  # with any space before it
    tokens: list[int]
    start: float  # seconds into the sound
    end: float
    probability: float  # of its least probable token
    agreements: int = 0  # the recognitions in a row that had it before this one


class Window(NamedTuple):
    """The latest speech, and what is known of it. Its times count from its first sample."""

    sound: ndarray
    offset: int = 0  # how many samples of speech came before it
    committed: Sequence[TimedWord] = ()  # the words with which it begins
    tentative: Sequence[TimedWord] = ()  # those that were last heard after them
    pauses: Sequence[float] = ()  # where one utterance ends and the next begins
    last_clear: float = 0.0  # when there last was speech beyond doubt
    last_voice: tuple[float, float] | None = None  # the last utterance's span, if it has ended

    @property
    def seconds(self) -> float:
        return len(self.sound) / RATE

    def part(self, since: float, until: float) -> ndarray:
        return self.sound[round(since * RATE) : round(until * RATE)]


class Waits(NamedTuple):
    """The seconds of sound that must follow a word before it is committed."""

    per_doubt: float  # for a word of probability 0, divided by the recognitions that agree on it
    if_new: float  # added for a word that only one recognition has had
    longest: float


class Transcriber(Protocol):
    """A model that is set up for one voice in one language. It may keep its last computations."""

    longest: float  # the seconds of sound in a window
    stride: float  # the most seconds of it that are new
    waits: Waits

    def transcribe(self, window: Window) -> list[TimedWord]:
        """The words that follow the window's committed ones."""

    def tokens(self, text: str) -> list[int]:
        """The tokens of a word, which has any space before it."""

    def listen_for(self, terms: Sequence[str]) -> None:
        """Favour these names and terms from now on, as they are spelled."""


def is_continuation(text: str) -> bool:
    """Whether the text is a mark or a word part, which belongs to the word before it."""
    return not text[:1].isspace() and not (UNSPACED.match(text) and text[0].isalnum())


def whole_words(parts: Iterable[TimedWord]) -> list[TimedWord]:
    """The words that these word parts and marks spell. A mark takes no time."""
    words: list[TimedWord] = []
    for part in parts:
        if words and is_continuation(part.text):
            last = words.pop()
            end = part.end if any(map(str.isalnum, part.text)) else last.end
            least = min(last.probability, part.probability)
            part = TimedWord(
                last.text + part.text, last.tokens + part.tokens, last.start, end, least
            )
        words.append(part)
    return words


def plain(word: TimedWord) -> str:
    """A word's letters and digits, with the vowel and tone marks of scripts such as Thai."""
    return "".join(c for c in word.text.lower() if unicodedata.category(c)[0] in "LMN")


def plain_texts(words: Sequence[TimedWord]) -> list[str]:
    """The ``plain`` text of each word."""
    return list(map(plain, words))


def end_of(words: Sequence[TimedWord]) -> float:
    """The second at which the last word ends, or 0 without any."""
    return words[-1].end if words else 0


def all_tokens(words: Sequence[TimedWord]) -> list[int]:
    """The tokens of the words, in one list."""
    return [token for word in words for token in word.tokens]


def moved(words: Sequence[TimedWord], seconds: float) -> list[TimedWord]:
    """The same words, so many seconds later."""
    return [word._replace(start=word.start + seconds, end=word.end + seconds) for word in words]
