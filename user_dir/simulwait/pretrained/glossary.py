"""Terms that a translation must use. The model is shown each one already translated."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

from simulwait.core.errors import InputError
from simulwait.core.model import Drafter
from simulwait.core.words import UNSPACED, unsplit, without_spaces
from simulwait.text.checks.spans import ADDRESS

MAX_TERM_LENGTH = 300  # characters


class Term(NamedTuple):
    """A glossary's term where it occurs in a source."""

    target: str
    positions: range  # of its source words
    source: str = ""

    @property
    def forms(self) -> list[str]:
        """A pattern for each word of the target. A long word may be inflected: it may change its
        last vowel, and gain an ending. A name that is kept as it is may not."""
        forms = []
        for word in self.target.split():
            is_fixed = self.target == self.source or len(word) < 6 or UNSPACED.search(word)
            stem = word if is_fixed else re.sub("[aeiouyаеийояыь]{1,2}$", "", word)
            forms.append(f"(?i:{re.escape(stem)})" + r"\w{0,3}" * (not is_fixed))
        return forms


class Glossed(NamedTuple):
    """A source as the model is to see it."""

    text: str
    positions: list[int]  # for each character but the spaces, the source word that it stands for
    terms: list[Term]

    def lacking(self, translation: str) -> list[Term]:
        """The terms that a translation does not have."""
        lacking = []
        for term in self.terms:
            translation, count = re.subn(" ".join(term.forms), " ", translation, count=1)
            lacking += [term] * (not count)
        return lacking


def entry(source: str, target: str | None = None) -> tuple[str, str]:
    """A term and its translation, as a glossary keeps them. A term without one stays as it is."""
    source, target = (
        " ".join(unicodedata.normalize("NFC", text.replace("\ufeff", "")).split())
        for text in (source, target or "")
    )
    if not source:
        raise InputError("the source term is empty")
    if max(len(source), len(target)) > MAX_TERM_LENGTH:
        raise InputError(f"a term or its translation has over {MAX_TERM_LENGTH} characters")
    return without_spaces(source).replace("’", "'"), target or source


def _edges(text: str) -> tuple[list[int], list[int]]:
    """The places where a term may start, and those where it may end: not inside a word."""
    unspaced = [bool(UNSPACED.match(character)) for character in text]
    marks = [unicodedata.category(character)[0] == "M" for character in text]
    letters = [
        (character.isalnum() or character == "_" or mark) and not alone
        for character, mark, alone in zip(text, marks, unspaced, strict=True)
    ]
    inner = range(1, len(text))
    starts = [n for n in inner if unspaced[n] or not letters[n - 1]]
    ends = [n for n in inner if not marks[n] and (unspaced[n - 1] or not letters[n])]
    return [0, *starts], [*ends, len(text)]


class Glossary:
    """Source terms with their translations.

    A term in small letters matches in any case. One with capitals does not: US is not us.
    A glossary never changes, so streams in several threads can share it.
    """

    def __init__(self, terms: dict[str, str]) -> None:
        self._terms: dict[str, str] = {}
        self._prefixes: set[str] = set()  # of the terms, in small letters; they end a search early
        self._first_words: set[str] = set()  # of the terms with more words to come
        for source, target in terms.items():
            self._add(source, target)

    def _add(self, source: str, target: str) -> None:
        self._terms[source] = target
        for end in _edges(source)[1]:
            self._prefixes.add(source[:end].lower())
            joint = source[end - 1 : end + 1]
            if end < len(source) and (joint[1] == " " or UNSPACED.search(joint)):
                self._first_words.add(source[:end])

    @property
    def sources(self) -> list[str]:
        """The source terms, in the order in which they were added."""
        return list(self._terms)

    def including(self, source: str, target: str | None = None) -> "Glossary":
        """A copy with one more term, or with a new translation of a term."""
        more = copy(self)
        vars(more).update({name: copy(part) for name, part in vars(self).items()})
        more._add(*entry(source, target))
        return more

    def _candidates(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans that a term begins with. A part of an address is never a term."""
        starts, ends = _edges(text)
        inside = {n for match in ADDRESS.finditer(text) for n in range(*match.span())[1:]}
        for start in starts:
            for end in ends if start not in inside else ():
                if end > start and text[start:end].lower() not in self._prefixes:
                    break
                if end > start and end not in inside:
                    yield start, end

    def _matches(self, text: str, has_ended: bool) -> tuple[list[tuple[int, int, str]], int]:
        """Each term's start, end and translation; and how much of the text can be shown."""
        longest, stop = {}, len(text)
        for start, end in self._candidates(text) if self._terms else ():
            spellings = text[start:end], text[start:end].lower()
            if target := self._terms.get(spellings[0]) or self._terms.get(spellings[1]):
                longest[start] = end, target
            if not has_ended and end == len(text) and self._first_words.intersection(spellings):
                stop = min(stop, start)
        matches: list[tuple[int, int, str]] = []
        for start, (end, target) in longest.items():
            if not matches or matches[-1][1] <= start:
                matches.append((start, end, target))
        stop = min([stop, *(start for start, end, _ in matches if end > stop)])
        return [match for match in matches if match[1] <= stop], len(text[:stop].rstrip())

    def apply(self, words: Sequence[str], characters: bool, has_ended: bool) -> Glossed:
        """Words that may be the beginning of a term are kept back until the next word comes."""
        text = unsplit(words, characters)
        places = iter([n for n, word in enumerate(words) for _ in word])
        owners = [-1 if character == " " else next(places) for character in text]
        matches, stop = self._matches(text.replace("’", "'"), has_ended)
        shown, positions, terms, done = "", [], [], 0
        for start, end, target in matches:
            terms.append(Term(target, range(owners[start], owners[end - 1] + 1), text[start:end]))
            shown += text[done:start] + target
            positions += owners[done:start] + [owners[end - 1]] * len(target.replace(" ", ""))
            done = end
        positions += owners[done:stop]
        return Glossed(shown + text[done:stop], [n for n in positions if n >= 0], terms)


class GlossaryModel(Drafter):
    """A model that takes a glossary. A sentence keeps the glossary that it began with."""

    glossary: Glossary
