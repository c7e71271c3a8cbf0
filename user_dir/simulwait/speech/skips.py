"""Finds the speech that Whisper has left out, and has it heard again without the rest."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from typing import NamedTuple

from simulwait.speech.hallucinations import plain
from simulwait.speech.whisper import TimedWord, all_tokens

_SKIPPED, _SLOW_TOKEN = 1.5, 0.25  # seconds of voice without a word; more for each of its tokens
_GAP = 2.6  # seconds between two words, which no kept pause explains
_PHRASE = 3  # words; Whisper may write fewer for a laugh or a cough


class Window(NamedTuple):
    seconds: float
    pauses: Sequence[float]  # where one utterance ends and the next begins
    known: Sequence[TimedWord]  # its committed words
    hear: Callable[[float, float], list[TimedWord]]  # the words between two of its times, alone


def with_end(said: list[TimedWord], before: list[TimedWord], window: Window) -> list[TimedWord]:
    """Earlier words can lead Whisper to stop or loop while the voice goes on. ``before`` is the
    result of the last recognition."""
    good = list(takewhile(_is_brisk, said))
    last = (good or window.known)[-1:]
    since = last[0].end if last else 0
    has_lost_words = len(said) < len(before) and len(said) < 2
    is_skipped = window.seconds - since >= (_SKIPPED / 2 if has_lost_words else _SKIPPED)
    if not (is_skipped and since):
        return said
    rest = window.hear(_next_start(since, window), window.seconds)
    overlaps = _texts(last) == _texts(rest[:1])  # a word's end is inexact
    paused = before[: len(good)]  # with the mark that they had at the pause
    afresh = (paused if _texts(paused) == _texts(good) else good) + rest[overlaps:]
    return afresh if len(all_tokens(afresh)) > len(all_tokens(said)) else said


def with_gaps_filled(said: list[TimedWord], window: Window) -> list[TimedWord]:
    """Whisper may pass over a whole sentence, above all a quiet one beside a loud one. Then the
    next word, or the next few, end long after the one before."""
    ends = [window.known[-1].end if window.known else 0, *(word.end for word in said)]
    words: list[TimedWord] = []
    for is_late, run in groupby(zip(said, ends, strict=False), lambda pair: _is_late(*pair)):
        later, earlier_ends = zip(*run, strict=True)
        earlier = [*window.known, *words]
        found = _in_gap(earlier_ends[0], earlier, later, window) if is_late else []
        if _is_new_phrase(found, [*earlier[-len(found) :], *said]):
            words += [*found, *(_not_before(found[-1].end, word) for word in later)]
        else:
            words += later
    return words


def _in_gap(
    since: float, earlier: Sequence[TimedWord], later: Sequence[TimedWord], window: Window
) -> list[TimedWord]:
    """Without a pause to cut at, the words at the gap's edges are heard again, and are dropped."""
    end = later[-1].end
    until = max((at for at in window.pauses if end - _SKIPPED < at < end), default=end)
    found = window.hear(_next_start(since, window), until)
    found = found[_texts(found[:1]) == _texts(earlier[-1:]) :]
    twice = [n for n in range(1, len(later) + 1) if _texts(found[-n:]) == _texts(later[:n])]
    return found[: len(found) - max(twice, default=0)]


def _is_new_phrase(found: list[TimedWord], around: list[TimedWord]) -> bool:
    """A gap may also come from wrong times. Then its words are already there."""
    shared = SequenceMatcher(None, _texts(found), _texts(around), False).find_longest_match()
    return len(found) >= _PHRASE and shared.size <= len(found) / 2


def _next_start(since: float, window: Window) -> float:
    return next((at for at in window.pauses if 0 <= at - since < _SKIPPED / 2), since)


def _not_before(time: float, word: TimedWord) -> TimedWord:
    return word._replace(start=max(time, word.start), end=max(time, word.end))


def _is_brisk(word: TimedWord) -> bool:
    """Speech that Whisper skips is aligned to a word beside it, which then seems slow."""
    return word.end - word.start < _SKIPPED + _SLOW_TOKEN * len(word.tokens)


def _is_late(word: TimedWord, since: float) -> bool:
    return word.end - since > _GAP + _SLOW_TOKEN * len(word.tokens)


def _texts(words: Sequence[TimedWord]) -> list[str]:
    return list(map(plain, words))
