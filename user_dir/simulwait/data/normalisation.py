"""From text as people type it to a corpus's spelling, and from a corpus's spelling to print.

A rule sees one typed word, so it never looks ahead. Bundles store the rules' names: a rule that is
to do something else needs another name.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

_QUOTES = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "…": "..."})
_ABBREVIATION = r"(?:[^\W\d]\.){2,}|(?:mrs?|ms|dr|prof|st|mt|vs)\."
_ENGLISH_TOKEN = re.compile(
    rf"""{_ABBREVIATION}
    | '(?:t|s|m|d|ll|ve|re|clock)\b
    | \w+(?:(?:-|\.(?=\d)|(?<=\d)[,:](?=\d)|'(?!(?:t|s|m|d|ll|ve|re|clock)\b))\w+)*
    | \.{{3}} | '' | \S""",
    re.IGNORECASE | re.VERBOSE,
)


def _english(word: str) -> str:
    return " ".join(_ENGLISH_TOKEN.findall(word.translate(_QUOTES))).replace('"', "''")


RULES: dict[str, Callable[[str], str]] = {"english": _english, "lowercase": str.lower}


def normalise(word: str, rules: Sequence[str]) -> list[str]:
    for rule in rules:
        word = RULES[rule](word)
    return word.split()


def ends_sentence(word: str) -> bool:
    word = word.translate(_QUOTES).strip("\"'()[]「」")
    return word.endswith((*".?!。？！",)) and not re.fullmatch(_ABBREVIATION, word, re.IGNORECASE)


def without_spaces(text: str) -> str:
    """Drops each space beside a Japanese or Chinese character, so "New York" keeps its own."""

    def space(match: re.Match[str]) -> str:
        neighbours = text[match.start() - 1], text[match.end()]
        return "" if any(unicodedata.east_asian_width(c) in "WF" for c in neighbours) else " "

    return re.sub(r"(?<=\S) (?=\S)", space, text)
