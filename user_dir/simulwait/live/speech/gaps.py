"""Finds the speech that a model has left out, and has it heard again without the rest."""

from collections.abc import Callable

from simulwait.live.speech.transcriber import TimedWord, Window, end_of, plain_texts

_GAP = 1.5
_EDGE = 0.0


def with_gaps_filled(
    said: list[TimedWord], window: Window, hear: Callable[[float, float], list[TimedWord]]
) -> list[TimedWord]:
    words = list(window.committed)
    for word in [*said, None]:
        since, until = end_of(words), word.start if word else window.seconds
        if until - since > _GAP:
            since = next((at for at in window.pauses if 0 <= at - since < 0.8), since)
            found = hear(since, until)
            found = found[plain_texts(found[:1]) == plain_texts(words[-1:]) :]
            if word and plain_texts(found[-1:]) == plain_texts([word]):
                found.pop()
            words += found
        words += [word] if word else []
    return words[len(window.committed) :]
