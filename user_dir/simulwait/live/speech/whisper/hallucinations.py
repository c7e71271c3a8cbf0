"""Finds the words that Whisper writes though nobody said them: loops, and words for noise."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import median

from simulwait.live.speech.transcriber import TimedWord, plain, plain_texts

SURE = 0.5  # a word's probability
_UNLIKELY = 0.1  # the probability of a word that is a guess
_PHRASE = 4  # words
_HASTE = 0.05  # seconds, in which nobody says a word


def is_noise(words: Sequence[TimedWord], stock_phrase: Sequence[TimedWord]) -> bool:
    """For noise, Whisper guesses a first word, or writes its phrase for silence. Its own
    probability of no speech is of no use: it is low for music, and always 0 in large-v3-turbo."""
    sure = {plain(word) for word in words if word.probability > SURE}
    is_phrase = len(sure) >= max(_PHRASE, len(words) / 2)
    is_stock = plain_texts(words) == plain_texts(stock_phrase)
    least = SURE if is_stock else _UNLIKELY
    return bool(words) and words[0].probability < least and not is_phrase


def without_loop(earlier: Sequence[TimedWord], new: list[TimedWord]) -> list[TimedWord]:
    """The new words without those that Whisper repeats. A copy may differ from its phrase in a
    word, so a last phrase that has no sound at all is dropped whatever it says."""
    kept = _without_copy(earlier, new)
    silent = list(takewhile(lambda word: word.end <= word.start, reversed(kept)))
    is_phrase = sum(word.text.startswith(" ") for word in silent) >= 2
    return kept[: -len(silent)] if is_phrase else kept


def _without_copy(earlier: Sequence[TimedWord], new: list[TimedWord]) -> list[TimedWord]:
    """The new words without a phrase's copy that nobody said. Where that is the later copy, or
    the start of one, Whisper has lost its place, so the words after it are dropped too."""
    words = [*earlier, *new]
    texts = plain_texts(words)
    for start in range(len(earlier), len(words)):
        for size in range(1, start + 1):
            copy = texts[start : start + size]
            is_copy = len(copy) >= min(size, _PHRASE) and copy == texts[start - size :][: len(copy)]
            if is_copy and _is_unsaid(words[start : start + size]):
                return new[: max(0, _second_copy(texts, start, size) - len(earlier))]
            first = start - size - len(earlier)
            if is_copy and first >= 0 and _is_unsaid(new[first : first + size]):
                return _without_copy(earlier, new[:first] + new[first + size :])
    return new


def _is_unsaid(copy: Sequence[TimedWord]) -> bool:
    """A speaker takes time to repeat a phrase, but most words of a loop have no sound left."""
    if len(copy) == 1 and not copy[0].text.startswith(" "):  # a doubled letter or character
        return False
    return median(word.end - word.start for word in copy) < _HASTE


def _second_copy(texts: list[str], start: int, size: int) -> int:
    while start >= 2 * size and texts[start - 2 * size : start - size] == texts[start:][:size]:
        start -= size
    return start
