"""The one place where users' text is read."""

import io
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from simulwait.core.errors import InputError
from simulwait.core.words import (
    MAX_WORD_LENGTH,
    SOUTH_EAST_ASIAN,
    UNSPACED,
    check_sentence,
    check_words,
    split,
)


def clean(text: str) -> str:
    return " ".join(split(text))


@contextmanager
def at(place: str) -> Iterator[None]:
    """Names the place of an ``InputError``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def check_source(place: str, text: str, is_sentence: bool = False) -> None:
    with at(place):
        words = split(text, characters=True)
        check_words(words)
        check_sentence(len(words) * is_sentence)


def display_name(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    try:
        binary = sys.stdin.buffer if path is None else path.open("rb")
        with io.TextIOWrapper(binary, encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{display_name(path)}: is not UTF-8 ({error.reason}); save it as UTF-8"
        ) from None
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror}") from None


def raw_lines(path: Path | None) -> Iterator[str]:
    """The lines of a UTF-8 file, or of standard input, as they arrive."""
    with _opened(path) as file:
        yield from file


def read_text(path: Path) -> str:
    return "".join(raw_lines(path))


def source_lines(path: Path | None, are_sentences: bool) -> Iterator[str]:
    """``raw_lines``, each within the limits."""
    for number, line in enumerate(raw_lines(path), 1):
        check_source(f"{display_name(path)}:{number}", line, are_sentences)
        yield line


def flow(path: Path | None, characters: bool) -> Iterator[str]:
    """Each word as soon as white space follows it, and a newline at each line's end.

    With ``characters``, one of a script without spaces is a word, and waits only for a mark that
    could combine with it.
    """
    with _opened(path) as file:
        number, word, last = 1, "", "\n"
        while character := file.read(1) or ("\n" if last != "\n" else ""):
            if characters and UNSPACED.match(last) and not unicodedata.combining(character):
                yield from split(word, characters)
                word = ""
            last, word = character, word + character
            is_final = characters and character in "。？！"
            if character.isspace() or is_final or len(word) > 10 * MAX_WORD_LENGTH:
                check_source(f"{display_name(path)}:{number}", word)
                yield from split(word, characters)
                word = ""
            if character == "\n":
                number += 1
                yield character


def read_lines(path: Path) -> list[str]:
    return [clean(line) for line in raw_lines(path)]


def lines_for(path: Path, count: int) -> list[str]:
    """One for each of so many sentences."""
    lines = read_lines(path)
    if count > len(lines) or any(lines[count:]):
        raise InputError(f"{path}: has {len(lines)} lines for {count} sentences")
    return lines[:count]


def read_parallel(first: Path, second: Path) -> tuple[list[str], list[str]]:
    """Blank lines with which the longer file ends do not count."""
    left, right = read_lines(first), read_lines(second)
    if any(left[len(right) :] + right[len(left) :]):
        raise InputError(
            f"{first} has {len(left)} lines but {second} has {len(right)}; they must be aligned"
        )
    left, right = left[: len(right)], right[: len(left)]
    if not any(left) and not any(right):
        raise InputError(f"{first} and {second} are empty")
    return left, right


def is_unsegmented(lines: Sequence[str]) -> bool:
    """Whether text is written without spaces between its words, as Japanese and Chinese are."""
    tokens = [token for line in lines[:10_000] for token in line.split()]
    text = "".join(tokens)
    runs, characters = sum(map(bool, map(UNSPACED.search, tokens))), len(UNSPACED.findall(text))
    long_words = 2 * len(re.findall(f"[{SOUTH_EAST_ASIAN}]", text)) > characters
    return 3 * characters > len(text) and characters > (8 if long_words else 2.8) * runs
