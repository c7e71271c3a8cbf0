"""Reads the paragraphs of a TTML or DFXP file.

pysubs2's reader lacks the attribute ``dur``, and the times in frames or ticks that broadcasters and
streaming services write.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from simulwait.core.errors import InputError

_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)(?::(\d+(?:\.\d+)?))?")
_OFFSET = re.compile(r"(\d+(?:\.\d+)?)(h|m|s|ms|f|t)")


def _name(qualified: str) -> str:
    return qualified.rpartition("}")[2]


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {_name(name): value.strip() for name, value in element.attrib.items()}


def _units(root: ElementTree.Element) -> dict[str, float]:
    """The seconds in each unit of time."""
    given = _attributes(root)
    times, over = map(float, given.get("frameRateMultiplier", "1 1").split())
    frame = over / times / float(given.get("frameRate", 30))
    tick = 1 / float(given["tickRate"]) if "tickRate" in given else None
    tick = tick or (frame if "frameRate" in given else 1)
    return {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": frame, "t": tick}


def _seconds(time: str, units: dict[str, float]) -> float:
    if clock := _CLOCK.fullmatch(time):
        parts = zip(clock.groups("0"), "hmsf", strict=True)
        return sum(float(count) * units[unit] for count, unit in parts)
    if offset := _OFFSET.fullmatch(time):
        return float(offset[1]) * units[offset[2]]
    raise ValueError(f"{time!r} is no time")


def _marked(element: ElementTree.Element) -> str:
    """The element's text, with line ends and italics as WebVTT writes them."""

    def plain(text: str | None) -> str:
        return html.escape(re.sub(r"\s+", " ", text or ""), quote=False)

    if (name := _name(element.tag)) not in ("p", "span"):
        return "\n" * (name == "br")
    text = plain(element.text) + "".join(_marked(child) + plain(child.tail) for child in element)
    return f"<i>{text}</i>" if _attributes(element).get("fontStyle") == "italic" else text


def _paragraphs(
    element: ElementTree.Element, units: dict[str, float], start: float, end: float | None
) -> Iterator[tuple[float, float, str]]:
    """An element's times count from the ``start`` of its parent."""
    given = _attributes(element)
    end = start + _seconds(given["end"], units) if "end" in given else end
    start += _seconds(given.get("begin", "0s"), units)
    end = start + _seconds(given["dur"], units) if "dur" in given else end
    if given.get("timeContainer") == "seq":
        raise ValueError('timeContainer="seq" is not read')
    if _name(element.tag) != "p":
        for child in element:
            if _name(child.tag) in ("body", "div", "p"):
                yield from _paragraphs(child, units, start, end)
    elif end is None:
        raise ValueError("a paragraph has no end")
    else:
        yield start, end, _marked(element)


def paragraphs(path: Path, content: str) -> list[tuple[float, float, str]]:
    """Each paragraph's start and end in seconds, and its text with WebVTT's markup."""
    try:
        root = ElementTree.fromstring(content.lstrip())
        return list(_paragraphs(root, _units(root), 0.0, None))
    except (ElementTree.ParseError, ValueError, ZeroDivisionError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as TTML ({error})") from None
