"""The one place where users' text is read."""

import io
import logging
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
from simulwait.text.marks import FINAL_MARKS

# A terminal's colour codes, control characters other than white space, and byte-order marks.
_NOT_TEXT = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff]")
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp874", "cp932", "gb18030", "cp949", "cp950", *(f"cp125{n}" for n in range(9))),
]


def clean(text: str) -> str:
    """The text with one space between its words, and with its accents composed."""
    return " ".join(split(text))


@contextmanager
def at(place: str) -> Iterator[None]:
    """Puts the place before the message of an ``InputError`` that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def check_source(place: str, text: str, is_sentence: bool = False) -> None:
    """Refuses a word or a sentence that is too long. The message begins with ``place``."""
    with at(place):
        words = split(text, characters=True)
        check_words(words)
        check_sentence(len(words) * is_sentence)


def display_name(path: Path | None) -> str:
    """What a message calls a file, or standard input."""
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
    """The text of a UTF-8 file."""
    return "".join(raw_lines(path))


def read_any_encoding(path: Path) -> str:
    """Reads subtitles or a transcript, which editors also save in UTF-16 and Windows code pages."""
    import chardet

    try:
        data = path.read_bytes()
        guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = guess["encoding"] or "utf-8"
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not text ({error.reason}); save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not (text.isascii() or encoding.lower().startswith("utf")):
        # UTF-8 with a few wrong bytes also passes for a code page, which would garble its accents.
        lenient = data.decode("utf-8", "replace")
        if 3 * lenient.count("\ufffd") < sum(not character.isascii() for character in lenient):
            line = lenient.partition("\ufffd")[0].count("\n") + 1
            raise InputError(f"{path}:{line}: is not UTF-8, as the rest is; type that line again")
        logging.getLogger(__name__).warning("%s: is not UTF-8, and is read as %s", path, encoding)
    return re.sub("\r*\n|\r", "\n", _NOT_TEXT.sub("", text))


def source_lines(path: Path | None, are_sentences: bool) -> Iterator[str]:
    """As ``raw_lines``, but a word or a sentence that is too long is refused."""
    for number, line in enumerate(raw_lines(path), 1):
        check_source(f"{display_name(path)}:{number}", line, are_sentences)
        yield line


def flow(path: Path | None, characters: bool) -> Iterator[str]:
    """Yields each word as soon as white space follows it, and a newline at each line's end.

    With ``characters``, each character of a script without spaces is a word. It is given out once
    the next character shows that no combining mark follows.
    """
    with _opened(path) as file:
        number, word, last = 1, "", "\n"
        while character := file.read(1) or ("\n" if last != "\n" else ""):
            if characters and UNSPACED.match(last) and not unicodedata.combining(character):
                yield from split(word, characters)
                word = ""
            last, word = character, word + character
            is_final = characters and character in FINAL_MARKS and UNSPACED.match(character)
            if character.isspace() or is_final or len(word) > 10 * MAX_WORD_LENGTH:
                check_source(f"{display_name(path)}:{number}", word)
                yield from split(word, characters)
                word = ""
            if character == "\n":
                number += 1
                yield character


def read_lines(path: Path) -> list[str]:
    """The cleaned lines of a UTF-8 file."""
    return [clean(line) for line in raw_lines(path)]


def lines_for(path: Path, count: int) -> list[str]:
    """Reads one line for each of ``count`` sentences. Only blank lines may follow them."""
    lines = read_lines(path)
    if count > len(lines) or any(lines[count:]):
        raise InputError(f"{path}: has {len(lines)} lines for {count} sentences")
    return lines[:count]


def read_parallel(first: Path, second: Path) -> tuple[list[str], list[str]]:
    """Reads two aligned files. Blank lines at the end of the longer one are ignored."""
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
