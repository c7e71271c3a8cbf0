"""The one place where users' text is read and split into words."""

import io
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from simulwait.errors import InputError

MAX_WORDS = 2000  # in a source sentence
MAX_WORD_LENGTH = 1000  # characters in a source word


def words(text: str) -> list[str]:
    """Split at any white space, as SimulEval does, with accents and kana composed."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "")).split()


def clean(text: str) -> str:
    return " ".join(words(text))


def check_source(sentence: Sequence[str], already: int = 0) -> None:
    """Refuse words that pass the limits, counting those ``already`` read in this sentence."""
    if already + len(sentence) > MAX_WORDS:
        raise InputError(f"the sentence has over {MAX_WORDS} words; put one sentence on a line")
    if any(len(word) > MAX_WORD_LENGTH for word in sentence):
        raise InputError(f"a word has over {MAX_WORD_LENGTH} characters")


def check_source_at(place: str, sentence: Sequence[str], already: int = 0) -> None:
    try:
        check_source(sentence, already)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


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


def source_lines(path: Path | None) -> Iterator[str]:
    """``raw_lines``, each of which is a sentence within the limits."""
    for number, line in enumerate(raw_lines(path), 1):
        check_source_at(f"{display_name(path)}:{number}", words(line))
        yield line


def flow(path: Path | None, lines_are_sentences: bool = False) -> Iterator[str | None]:
    """Each word as soon as white space follows it, and ``None`` at each line's end."""
    with _opened(path) as file:
        number, count, word, last = 1, 0, "", "\n"
        while character := file.read(1) or ("\n" if last != "\n" else ""):
            last, word = character, word + character
            if character.isspace() or len(word) > 10 * MAX_WORD_LENGTH:  # NFC shortens less
                found, word = words(word), ""
                check_source_at(f"{display_name(path)}:{number}", found, count)
                count += len(found) * lines_are_sentences
                yield from found
            if character == "\n":
                number, count = number + 1, 0
                yield None


def read_lines(path: Path) -> list[str]:
    return [clean(line) for line in raw_lines(path)]


def read_parallel(first: Path, second: Path) -> tuple[list[str], list[str]]:
    left, right = read_lines(first), read_lines(second)
    if len(left) != len(right):
        surplus = left[len(right) :] + right[len(left) :]
        advice = "they must be aligned" if any(surplus) else "the longer one ends in blank lines"
        raise InputError(f"{first} has {len(left)} lines but {second} has {len(right)}; {advice}")
    if not any(left) and not any(right):
        raise InputError(f"{first} and {second} are empty")
    return left, right


def is_unsegmented(lines: Sequence[str]) -> bool:
    """Whether text is written without spaces between its words, as Japanese and Chinese are."""
    tokens = [token for line in lines[:10_000] for token in line.split()]
    characters = sum(map(len, tokens))
    wide = sum(unicodedata.east_asian_width(c) == "W" for token in tokens for c in token)
    return characters > (5 if 2 * wide > characters else 20) * len(tokens)
