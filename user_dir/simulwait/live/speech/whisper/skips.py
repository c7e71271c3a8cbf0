"""Finds the speech that Whisper has left out, and has it heard again without the rest."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from typing import NamedTuple

from simulwait.live.speech.transcriber import TimedWord, all_tokens, end_of, plain_texts

_SKIPPED, _SLOW_TOKEN = 1.5, 0.25  # seconds of voice without a word; extra seconds for a token
_GAP = 2.6  # seconds between two words; a pause is shortened to much less
_PHRASE = 3  # words; Whisper may write fewer for a laugh or a cough


class Hearing(NamedTuple):
    """The sound that Whisper is hearing, with a way to hear a part of it again."""

    seconds: float
    pauses: Sequence[float]  # where one utterance ends and the next begins
    known: Sequence[TimedWord]  # its committed words
    hear: Callable[[float, float], list[TimedWord]]  # the words between two of its times, alone


def with_end(said: list[TimedWord], before: list[TimedWord], window: Hearing) -> list[TimedWord]:
    """Earlier words can lead Whisper to stop or loop while the voice goes on. ``before`` is the
    result of the last recognition."""
    good = list(takewhile(_is_brisk, said))
    earlier = [*window.known, *good]
    has_lost_words = len(said) < len(before) and len(said) < 2
    is_skipped = window.seconds - end_of(earlier) >= (_SKIPPED / 2 if has_lost_words else _SKIPPED)
    if not (is_skipped and end_of(earlier)):
        return said
    paused = before[: len(good)]  # with the mark that they had at the pause
    afresh = paused if plain_texts(paused) == plain_texts(good) else good
    afresh = afresh + _after(earlier, window.seconds, window)
    return afresh if len(all_tokens(afresh)) > len(all_tokens(said)) else said


def with_gaps_filled(said: list[TimedWord], window: Hearing) -> list[TimedWord]:
    """Whisper may pass over a whole sentence, above all a quiet one beside a loud one. Then the
    next word, or the next few, end long after the one before."""
    late = list(map(_is_late, said, [end_of(window.known), *(word.end for word in said)]))
    doubtful, done = [late[n] or not _is_brisk(word) for n, word in enumerate(said)], 0
    for _, run in groupby(doubtful):
        first, done = done, done + len(list(run))
        if not any(late[first:done]):
            continue
        earlier = [*window.known, *said[:first]]
        found = _in_gap(earlier, said[first:done], window)
        if _is_new_phrase(found, [*earlier[-len(found) :], *said[first:]]):
            rest = _after_gap(said[first:], window._replace(known=earlier + found))
            pair = said[first - 1 : first + 1]
            is_early = first > 0 and plain_texts(pair) == plain_texts(rest[:2])
            return said[: first - is_early] + found + rest  # one word may be timed before the gap
    return said


def _in_gap(earlier: list[TimedWord], later: list[TimedWord], window: Hearing) -> list[TimedWord]:
    """Without a pause to cut at, the later words are heard again too, and are dropped."""
    end = later[-1].end
    until = max((at for at in window.pauses if end - _SKIPPED < at < end), default=end)
    found = _after(earlier, until, window)
    heard, following = plain_texts(found), plain_texts(later)
    twice = [n for n in range(1, len(later) + 1) if heard[-n:] == following[:n]]
    return found[: len(found) - max(twice, default=0)]


def _after_gap(said: list[TimedWord], window: Hearing) -> list[TimedWord]:
    """The times after a gap may be wrong, and hide the rest of it. So that sound is heard again."""
    if window.seconds - end_of(window.known) >= _SKIPPED:
        afresh = with_gaps_filled(_after(window.known, window.seconds, window), window)
        if len(all_tokens(afresh)) >= len(all_tokens(said)):
            return afresh
    return with_gaps_filled([_not_before(end_of(window.known), word) for word in said], window)


def _after(earlier: Sequence[TimedWord], until: float, window: Hearing) -> list[TimedWord]:
    """A word's end is inexact, so the sound is cut at a pause if there is one."""
    end = end_of(earlier)
    since = next((at for at in window.pauses if 0 <= at - end < _SKIPPED / 2), end)
    words = window.hear(since, until)
    return words[plain_texts(words[:1]) == plain_texts(earlier[-1:]) :]


def _is_new_phrase(found: list[TimedWord], around: list[TimedWord]) -> bool:
    """A gap may also come from wrong times. Then its words are already there."""
    matcher = SequenceMatcher(a=plain_texts(found), b=plain_texts(around), autojunk=False)
    return len(found) >= _PHRASE and matcher.find_longest_match().size <= len(found) / 2


def _not_before(time: float, word: TimedWord) -> TimedWord:
    return word._replace(start=max(time, word.start), end=max(time, word.end))


def _is_brisk(word: TimedWord) -> bool:
    """Speech that Whisper skips is aligned to a word beside it, which then seems slow."""
    return word.end - word.start < _SKIPPED + _SLOW_TOKEN * len(word.tokens)


def _is_late(word: TimedWord, since: float) -> bool:
    return word.end - since > _GAP + _SLOW_TOKEN * len(word.tokens)
