"""Finds the speech that a model has left out, and has it heard again without the rest."""

from collections.abc import Callable, Sequence

from simulwait.live.speech.transcriber import TimedWord, Window, end_of, plain_texts

_GAP = 1.5  # seconds of an utterance without a word
_PART = 10.0  # the most seconds of a gap that are heard at once
_PAUSE = 0.8  # the longest in a window, in seconds
_TOKEN = 0.25  # A word counts for so many seconds a token at most. It may be stretched over a gap.

Hear = Callable[[float, float], list[TimedWord]]  # the words between two times, heard alone


def with_gaps_filled(said: list[TimedWord], window: Window, hear: Hear) -> list[TimedWord]:
    """The words that follow the window's committed ones, with those of the gaps among them.

    A model that has left words out may have given the later ones wrong times. So after a gap with
    words, the rest of the window is heard again too.
    """
    words, later, end = list(window.committed), list(said), window.seconds
    has_lost_words = len(said) < min(2, len(window.tentative))  # Then a shorter gap counts.
    done, gap = end_of(words), _GAP / 3 if has_lost_words else _GAP
    while True:
        since = _cut_after(done, window)
        if until := _gap_end(since + gap, later, window):
            stop = min(until, since + _PART)
            found = after(words, hear(since, stop))
            if stop < until or (stop < end and plain_texts(found[-1:]) == plain_texts(later[:1])):
                found = found[:-1]  # That word is heard with the rest, because it may be cut off.
            if end_of(found) > since:
                done, around = end_of(found), [*words[len(window.committed) :][-1:], *later[:1]]
                rest = _cut_after(done, window)
                later = after(found, hear(rest, end)) if stop < end and rest < end - _TOKEN else []
                is_early = len(around) == 2 and plain_texts(around) == plain_texts(later[:2])
                words[len(words) - is_early :] = found  # One word may be timed before the gap.
                gap = _GAP
                continue
            if stop < until:
                done = next((at for at in window.pauses if since < at < stop), stop)
                continue
        if not later:
            return words[len(window.committed) :]
        words.append(later.pop(0))
        done = max(done, words[-1].end)


def _gap_end(least: float, later: list[TimedWord], window: Window) -> float | None:
    """Where to cut the sound after a gap, if there is no word before the time ``least``."""
    if not later:
        return window.seconds if window.seconds > least else None
    if max((word := later[0]).start, word.end - _TOKEN * len(word.tokens)) <= least:
        return None
    pauses = (at for at in window.pauses if max(least, word.end - _GAP) < at < word.end)
    return max(pauses, default=word.end)


def after(earlier: Sequence[TimedWord], later: list[TimedWord]) -> list[TimedWord]:
    """The later words without the last earlier ones, which inexact times have let in again."""
    old, new = plain_texts(earlier[-len(later) :]), plain_texts(later)
    return later[max(n for n in range(len(new) + 1) if not n or old[-n:] == new[:n]) :]


def _cut_after(time: float, window: Window) -> float:
    """A word's end is inexact, so the sound is cut at a pause if there is one."""
    return next((at for at in window.pauses if 0 <= at - time < _PAUSE), time)
