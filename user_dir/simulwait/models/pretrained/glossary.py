"""Terms that a translation must use. The model is shown each one already translated."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from simulwait.core.errors import InputError
from simulwait.core.words import UNSPACED, unsplit, without_spaces
from simulwait.text.reading import raw_lines


class Term(NamedTuple):
    target: str
    positions: range  # of its source words


class Glossed(NamedTuple):
    """A source as the model is to see it."""

    text: str
    positions: list[int]  # for each character but the spaces, the source word that it stands for
    terms: list[Term]


def _pattern(text: str) -> str:
    """Whole words. A term in small letters stands for any case, but US is not us."""
    before, after = ("" if UNSPACED.match(edge) else r"\w" for edge in (text[0], text[-1]))
    body = re.escape(text).replace("'", "['’]")
    return (
        (before and f"(?<!(?!{UNSPACED.pattern}){before})")
        + (f"(?i:{body})" if text.islower() else body)
        + (after and f"(?!(?!{UNSPACED.pattern}){after})")
    )


class Glossary:
    def __init__(self, terms: dict[str, str]) -> None:
        self._terms = terms
        # Of two terms at one place the longer holds, and then the one with capitals.
        ranked = sorted(terms, key=lambda term: (-len(term), term.islower()))
        self._found = re.compile("|".join(map(_pattern, ranked)) or "$^")
        beginnings = {
            term[:end]
            for term in terms
            for end in range(1, len(term))
            if term[end] == " " or UNSPACED.search(term[end - 1 : end + 1])
        }
        patterns = "|".join(_pattern(text.strip()) for text in beginnings)
        self._begun = re.compile(f"(?:{patterns})$" if beginnings else "$^")

    def apply(self, words: Sequence[str], characters: bool, has_ended: bool) -> Glossed:
        """Words that may be the beginning of a term are kept back."""
        text = unsplit(words, characters)
        places = iter([n for n, word in enumerate(words) for _ in word])
        owners = [-1 if character == " " else next(places) for character in text]
        found = list(self._found.finditer(text))
        if not has_ended and (begun := self._begun.search(text)):
            stop = min([begun.start(), *(m.start() for m in found if m.end() > begun.start())])
            text, found = text[:stop].rstrip(), [m for m in found if m.end() <= stop]
        shown, positions, terms, done = "", [], [], 0
        for match in found:
            source, (start, end) = match[0].replace("’", "'"), match.span()
            target = self._terms.get(source) or self._terms.get(source.lower(), match[0])
            terms.append(Term(target, range(owners[start], owners[end - 1] + 1)))
            shown += text[done:start] + target
            positions += owners[done:start] + [owners[end - 1]] * len(target.replace(" ", ""))
            done = end
        positions += owners[done : len(text)]
        return Glossed(shown + text[done:], [n for n in positions if n >= 0], terms)


def read_glossary(path: Path) -> Glossary:
    terms: dict[str, str] = {}
    for number, line in enumerate(raw_lines(path), 1):
        if not line.strip():
            continue
        row = next(csv.reader([line.replace("\ufeff", "")], delimiter="\t"))
        cells = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row]
        if len(cells) < 2 or not all(cells[:2]) or any(cells[2:]):
            raise InputError(f"{path}:{number}: needs a source term, a tab, and its translation")
        source = without_spaces(cells[0]).replace("’", "'")
        if terms.setdefault(source, cells[1]) != cells[1]:
            raise InputError(f"{path}:{number}: {source!r} has another translation above")
    return Glossary(terms)
