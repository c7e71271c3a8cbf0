"""Finds the speech that a model has left out, and has it heard again without the rest."""

from collections.abc import Callable, Sequence

from simulwait.live.speech.transcriber import TimedWord, Window, end_of, plain

_GAP = 1.5  # seconds of an utterance without a word
_PART = 10.0  # The most seconds that are heard at once, because a part may have gaps too.
_PAUSE = 0.8  # the longest in a window, in seconds
_NEAR = 0.3  # seconds by which a word's times may be wrong
_SLOW = 100.0

Hear = Callable[[float, float], list[TimedWord]]  # the words between two times, heard alone


def with_gaps_filled(said: list[TimedWord], window: Window, hear: Hear) -> list[TimedWord]:
    """The words that follow the window's committed ones, and those of the gaps among them."""
    words = list(window.committed)
    for word in said:
        found = _in_gap(
            words, max(word.start, word.end - 0.3 - _SLOW * len(word.tokens)), window, hear
        )
        is_twice = bool(found) and not after(found, [word])
        words += [*found[: len(found) - is_twice], word]
    words += _in_gap(words, window.seconds, window, hear)
    return words[len(window.committed) :]


def after(earlier: Sequence[TimedWord], later: list[TimedWord]) -> list[TimedWord]:
    """The later words. If the sound was cut inside a word, both lists may have it."""
    if earlier and later and plain(earlier[-1]) == plain(later[0]):
        return later[later[0].start < earlier[-1].end + _NEAR :]
    return later


def _in_gap(earlier: list[TimedWord], until: float, window: Window, hear: Hear) -> list[TimedWord]:
    """A word's end is inexact, so the sound is cut at a pause if there is one."""
    words, done = earlier[-1:], end_of(earlier)
    while True:
        since = next((at for at in window.pauses if 0 <= at - done < _PAUSE), done)
        if until - since <= _GAP:
            return words[bool(earlier) :]
        stop = min(until, since + _PART)
        found = after(words, hear(since, stop))
        words += found if stop == until else found[:-1]  # The last word may be cut off.
        if end_of(words) > since:
            done = end_of(words)
        else:
            done = next((at for at in window.pauses if since < at < stop), stop)
