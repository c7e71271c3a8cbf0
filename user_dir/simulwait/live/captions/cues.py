"""Reads the cues of a subtitle file, and separates their text from its markup.

pysubs2 reads SubStation. SRT and WebVTT are read here, because its reader for those takes a NOTE,
and a cue whose times have no fraction, for the text of the cue before them.
"""

import html
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.live.captions import ttml
from simulwait.text import reading

SUFFIXES = ".srt", ".vtt", ".sbv", ".ass", ".ssa", ".ttml", ".dfxp"
ADJOINING = 0.1  # seconds; a cue that follows so soon may show the last one's text again
SECONDS_A_WORD = 0.5  # at which words are taken to be spoken where a cue's own times do not serve

_STAMP = r"(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
_TIMES = re.compile(rf"\s*(-?{_STAMP})\s*(?:[-–—]+ ?>|→)\s*(-?{_STAMP})(\s.*)?$")
_WRONG_TIMES = re.compile(r"\s*\d.*(?:\d:\d.*-->|-->.*\d:\d)|\s*\d+:\d+:\d+[.,]\d+.*\d+:\d+:\d+")
_SBV_TIMES = re.compile(r"^[ \t]*(\d+:\d+:\d+\.\d+) *, *(?=\d+:\d+:\d+\.\d+[ \t]*$)", re.MULTILINE)
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
# Only known tags are markup, so that "x < 3 and y > 2" stays text.
_MARKUP = re.compile(
    rf"<(?P<time>{_STAMP})>|<v(?:\.[^\s<>]+)?[ \t]+(?P<voice>[^<>\n]*)>"
    r"|<rt>.*?(?:</rt>|(?=</ruby>))"
    r"|<(?P<closing>/?)(?P<tag>[bcisuv]|em|strong|ruby|lang|font|span|br ?/?)(?:\.[^\s<>]+)?>"
    r"|<(?:font|span|lang)\s[^<>\n]*>|\{(?P<override>\\[^{}\n]*)\}",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w+;")
_DIRECTION = "[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
_INVISIBLE = re.compile(f"[\u200b\u2060\ufeff]|{_DIRECTION}")
_HIGHLIGHT = re.compile(r"<(?:u|b|c|font|span)\b", re.IGNORECASE)

_log = logging.getLogger(__name__)


@dataclass
class SourceCue:
    """A cue of the subtitles that are being translated. Its times are in seconds."""

    place: str  # in its file, for messages
    start: float
    end: float
    text: str = ""  # without markup
    italic: list[bool] = field(default_factory=list)  # for each character
    times: dict[int, float] = field(default_factory=dict)  # when the text from an offset on is said
    voices: dict[int, str] = field(default_factory=dict)  # who says the text from an offset on
    shows_voices: bool = True  # SubStation's names are notes for its editors.
    on_top: bool = False
    is_sign: bool = False  # It translates writing in the picture.
    highlight: int = -1  # the offset of its last text that is underlined or coloured, if any
    opening: str = ""  # the marks of direction with which a line begins
    closing: str = ""  # and those with which it ends

    def append(self, text: str, italic: bool) -> None:
        """Adds text that has no markup."""
        for line in text.split("\n"):
            if not self.text and (marks := re.match(f"{_DIRECTION}+", line)):
                self.opening = marks[0]
            if marks := re.search(f"(?<!{_DIRECTION}){_DIRECTION}+(?=\\s*$)", line):
                self.closing = marks[0] if self.text or marks.start() else ""
        text = _INVISIBLE.sub("", text)
        self.text += text
        self.italic += [italic] * len(text)


def _seconds(stamp: str) -> float:
    numbers = re.split("[:.,]", stamp)
    has_fraction = len(numbers) == 4 or not stamp.replace(":", "").isdigit()
    if stamp.startswith("-"):
        return 0.0
    fraction = float(f"0.{numbers.pop()}") if has_fraction else 0.0
    return fraction + sum(float(n) * 60**power for power, n in enumerate(reversed(numbers)))


def _add_marked_text(cue: SourceCue, marked: str) -> None:
    def add(text: str) -> None:
        cue.append(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text), italic)

    italic, position = False, 0
    for match in _MARKUP.finditer(marked):
        add(marked[position : match.start()])
        position, tag, override = match.end(), (match["tag"] or "").lower(), match["override"] or ""
        if _HIGHLIGHT.match(match[0]) and not cue.times:  # YouTube colours all its timed words.
            cue.highlight = len(cue.text)
        if match["time"]:
            cue.times[len(cue.text)] = _seconds(match["time"])
        elif match["voice"]:
            cue.voices[len(cue.text)] = html.unescape(match["voice"]).strip()
        elif tag in ("i", "em"):
            italic = not match["closing"]
        elif tag.startswith("br"):
            add("\n")
        elif switch := re.search(r"\\i([01])", override):
            italic = switch[1] == "1"
        cue.on_top |= bool(re.search(r"\\an[789]", override))
    add(marked[position:])


def _webvtt_text(lines: list[str], is_followed: bool) -> str:
    """Drops what stands between two cues: comments, styles, and the next cue's identifier."""
    lines = [line if n == 0 else line.rstrip() for n, line in enumerate(lines)]
    if is_followed and lines and lines[-1] and ("" in lines or lines[-1].isdecimal()):
        lines = lines[:-1]
    first, *others = re.split("\n\n+", "\n".join(["", *lines]))
    return "\n".join([first, *(block for block in others if not _NO_CUE.match(block))])


def _timed_blocks(path: Path, content: str) -> Iterator[SourceCue]:
    lines, is_webvtt = content.split("\n"), content.lstrip().startswith("WEBVTT")
    timings = {n: match for n, line in enumerate(lines) if (match := _TIMES.match(line))}
    for n, line in enumerate(lines):
        if n not in timings and len(line) < 200 and _WRONG_TIMES.match(line):
            raise InputError(
                f"{path}:{n + 1}: a cue's times are not as in 00:01:02.500 --> 00:01:04.000"
            )
    if not timings and not is_webvtt:
        if path.suffix.lower() == ".sbv":
            raise InputError(f"{path}: is not SBV; no line is like 0:01:02.500,0:01:04.000")
        kind = "WebVTT" if path.suffix.lower() == ".vtt" else "SRT"
        raise InputError(f"{path}: is not {kind}; no line is like 00:01:02.500 --> 00:01:04.000")
    header = "".join(f" {line}" for line in lines[: min(timings, default=0)]).split()
    is_numbered = bool(header) and header[-1].isdecimal()
    for n, following in pairwise([*timings, len(lines)]):
        body, is_followed = lines[n + 1 : following], following < len(lines)
        if is_webvtt:
            text = _webvtt_text(body, is_followed)
        else:
            text = "\n".join(body).rstrip()
            if is_followed and (is_numbered or (body and body[-1].strip())):
                text = re.sub(r"(?:^|\n)[^\S\n]*\d+$", "", text)
        start, end, settings = timings[n].groups("")
        cue = SourceCue(f"{path}:{n + 1}", _seconds(start), _seconds(end))
        cue.on_top = bool(re.search(r"\bline:(?:[0-3]|[12]?\d(?:\.\d+)?%)(?![\d.])", settings))
        _add_marked_text(cue, text)
        yield cue


def _substation(path: Path, content: str) -> Iterator[SourceCue]:
    import pysubs2
    from pysubs2.formats.substation import parse_tags

    kind = "ssa" if re.search(r"\[V4 Styles\]", content, re.IGNORECASE) else "ass"
    try:
        file = pysubs2.SSAFile.from_string(content, kind)
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path}: is not SubStation Alpha ({error})") from None
    # Aegisub's karaoke templates draw each syllable as a line with the effect "fx". The whole line
    # stays in the file as a comment with the effect "karaoke".
    effects = {event.effect.strip().lower() for event in file.events}
    if "fx" in effects and "karaoke" not in effects:
        _log.warning(
            "%s: its lines with the effect fx are karaoke syllables, and are left out", path
        )
    seen = set()  # A line may be drawn several times, in layers.
    for number, event in enumerate(file.events, 1):
        effect = event.effect.strip().lower()
        is_text = event.is_text or (effect == "karaoke" and "fx" in effects)
        if (
            effect == "fx"
            or not is_text
            or (key := (event.start, event.end, event.plaintext)) in seen
        ):
            continue
        seen.add(key)
        start, end = max(0, event.start) / 1000, max(0, event.end) / 1000
        cue = SourceCue(f"{path}: cue {number}", start, end, shows_voices=False)
        style = file.styles.get(event.style, pysubs2.SSAStyle.DEFAULT_STYLE)
        cue.voices = {0: event.name.strip()} if event.name.strip() else {}
        cue.is_sign = bool(re.search(r"(?<![a-z])signs?(?![a-z])", event.style.lower()))
        cue.is_sign |= bool(re.search(r"\\(?:pos|move)\(", event.text))
        cue.on_top = (
            cue.is_sign or style.alignment >= 7 or bool(re.search(r"\\an[789]", event.text))
        )
        for text, run_style in parse_tags(event.text, style, file.styles):
            cue.append(re.sub(r"\\[Nn]", "\n", text.replace(r"\h", " ")), run_style.italic)
        yield cue


def _ttml(path: Path, content: str) -> Iterator[SourceCue]:
    for number, (start, end, text) in enumerate(ttml.paragraphs(path, content), 1):
        _add_marked_text(cue := SourceCue(f"{path}: cue {number}", start, end), text)
        yield cue


def _join_highlighted(cues: list[SourceCue]) -> list[SourceCue]:
    """Cues in which only a highlight moves on are one cue, and they give the time of each word."""
    joined: list[SourceCue] = []
    for cue in cues:
        last = joined[-1] if joined and cue.start - joined[-1].end < ADJOINING else None
        is_same = last and last.text.strip() == cue.text.strip()
        # Between two words, no word may be highlighted.
        if (
            last
            and is_same
            and (cue.highlight > last.highlight or cue.highlight < 0 <= last.highlight)
        ):
            last.end = cue.end
            if cue.highlight >= 0:
                last.times[cue.highlight], last.highlight = cue.start, cue.highlight
        else:
            joined.append(cue)
    return joined


def _mend_backward_cues(cues: list[SourceCue]) -> None:
    """One of the two times is mistyped. The neighbours tell which."""
    for n, cue in enumerate(cues):
        if cue.end >= cue.start:
            continue
        previous = cues[n - 1].end if n else 0.0
        following = cues[n + 1].start if n + 1 < len(cues) else float("inf")
        length = SECONDS_A_WORD * max(2, len(cue.text.split()))
        if cue.end <= previous or not cue.end:
            cue.end = cue.start + length
            cue.end = min(cue.end, following) if following > cue.start else cue.end
        elif cue.start > following:
            cue.start = max(previous, cue.end - length)
        else:
            cue.start, cue.end = cue.end, cue.start
        message = "%s: the cue ends before it starts; it is taken to last from %.1f to %.1f s"
        _log.warning(message, cue.place, cue.start, cue.end)


def read_cues(path: Path) -> list[SourceCue]:
    """Returns the cues in the order of their starts."""
    content, suffix = reading.read_any_encoding(path), path.suffix.lower()
    if suffix in (".ass", ".ssa") or content.startswith("[Script Info]"):
        cues = list(_substation(path, content))
    elif suffix in (".ttml", ".dfxp"):
        cues = list(_ttml(path, content))
    else:  # SBV is SRT without numbers, and with a comma between the times.
        content = _SBV_TIMES.sub(r"\1 --> ", content) if suffix == ".sbv" else content
        cues = list(_timed_blocks(path, content))
    _mend_backward_cues(cues)
    return _join_highlighted(sorted(cues, key=lambda cue: cue.start))
