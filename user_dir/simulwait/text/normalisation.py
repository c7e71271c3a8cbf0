"""From text as people type it to a corpus's spelling.

A rule sees one typed word, so it never looks ahead. Bundles store the rules' names: a rule that is
to do something else needs another name.
"""

import re
from collections.abc import Callable, Sequence

from simulwait.text import numbers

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


RULES: dict[str, Callable[[str], str]] = {
    "english": _english,
    "lowercase": str.lower,
    numbers.RULE: str,  # needs the whole sentence, so the codec applies it
}


def normalise(word: str, rules: Sequence[str]) -> list[str]:
    """The corpus's words for one typed word, by the named rules."""
    for rule in rules:
        word = RULES[rule](word)
    return word.split()
