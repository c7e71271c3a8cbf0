"""A timed translation as WebVTT or SRT. Each cue shows a sentence as far as it has come."""

import html
import re
from collections.abc import Iterator, Sequence

from simulwait.core.trace import Trace

_HOLD = 3000  # milliseconds that the last of a run of cues stays


def updates(sentence: Trace) -> list[tuple[float, str]]:
    """When the translation grows, and what it has come to by then."""
    units = re.finditer(r"\S+" if sentence.target_unit == "word" else r"\S", sentence.text)
    ends = dict(zip(sentence.times or [], (unit.end() for unit in units), strict=True))
    return [(time, sentence.text[:end]) for time, end in ends.items()]


def _cues(updates: Sequence[tuple[float, str]], separator: str) -> Iterator[tuple[str, str]]:
    def stamp(ms: int) -> str:
        hours, minutes, seconds = ms // 3_600_000, ms // 60_000 % 60, ms // 1000 % 60
        return f"{hours:02}:{minutes:02}:{seconds:02}{separator}{ms % 1000:03}"

    shown = {round(1000 * time): text for time, text in updates}  # of equal times, the last
    starts = list(shown)
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        end = min(start + _HOLD, following or start + _HOLD)
        yield f"{stamp(start)} --> {stamp(end)}", shown[start]


def webvtt(updates: Sequence[tuple[float, str]]) -> str:
    cues = (f"{times}\n{html.escape(text, quote=False)}\n\n" for times, text in _cues(updates, "."))
    return "WEBVTT\n\n" + "".join(cues)


def srt(updates: Sequence[tuple[float, str]]) -> str:
    """SRT has no escapes, so an invisible word joiner breaks up what players take for markup."""
    cues = (
        "\n".join([str(number), times, re.sub(r"<|\{|--(?=>)", "\\g<0>\u2060", text), "\n"])
        for number, (times, text) in enumerate(_cues(updates, ","), 1)
    )
    return "".join(cues)
