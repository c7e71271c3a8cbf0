"""A glossary's file: TSV or CSV, with a column for each language and perhaps a header row."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from babel import Locale, UnknownLocaleError

from simulwait.core.errors import InputError
from simulwait.pretrained.glossary import MAX_TERM_LENGTH, Glossary, entry
from simulwait.text import languages
from simulwait.text.languages import Language
from simulwait.text.reading import at, raw_lines

# The words of a header that names no languages, such as "Source term" and "Translation".
_HEADINGS = r"\b(source|target|src|tgt|trg|original|translation|term|text|language)s?\b"
_QUOTED = re.compile('"[^"]*"')
_TYPED_FOR_A_TAB = re.compile(r"\S(  +| *(=|->|→|\|) *)\S")


class _Table(NamedTuple):
    rows: dict[int, list[str]]  # by line number, without the header
    source: int  # the column of the source terms
    targets: dict[str, int]  # the other languages' columns by their tags, or "" if none is named
    has_header: bool


def _delimiter(path: Path, lines: list[str]) -> str:
    """The tab, semicolon or comma that the most lines have."""
    bare = {n: _QUOTED.sub("", line) for n, line in enumerate(lines, 1) if line.strip()}
    is_csv = path.suffix.lower() == ".csv"
    # A person types a space after the comma in a name such as "Acme, Inc.", and a program does not.
    patterns = {"\t": "\t", ";": ";", ",": "," if is_csv else ",(?! )"}
    counts = {
        mark: sum(bool(re.search(pattern, line)) for line in bare.values())
        for mark, pattern in patterns.items()
    }
    if is_csv or 2 * max(counts.values()) > len(bare):
        return max(counts, key=counts.__getitem__)
    unclear = (n for n, line in bare.items() if re.search("[,;]", line) and not counts["\t"])
    if number := next(unclear, None):
        raise InputError(
            f"{path}:{number}: has a comma or a semicolon, but no tab; if this is CSV, name the "
            "file .csv, and if the line is one name, put it in double quotes"
        )
    return "\t"


def _rows(path: Path) -> dict[int, list[str]]:
    lines, rows, number = list(raw_lines(path)), {}, 1
    reader = csv.reader(lines, delimiter=_delimiter(path, lines), skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[number] = cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}:{number}: a cell has over {MAX_TERM_LENGTH} characters, or an open quotation"
        ) from None
    return rows


def _heading_language(cell: str, spoken: Sequence[Language]) -> Language | None:
    """A heading names a language by its code, or by its name in a common or a spoken one."""
    text = re.sub(_HEADINGS, "", cell.lower()).strip(" ()[]:_")
    name = text.partition("(")[0].strip()
    if re.fullmatch("[a-z]{2,3}([-_][a-z]{2,4})*", name) and languages.parse(name).is_known:
        return languages.parse(name)
    for locale in "en", "de", "es", "fr", *(language.code for language in spoken):
        with suppress(UnknownLocaleError):
            for code, known in Locale(locale).languages.items():
                if known.lower() == name:
                    return languages.parse(code)
    return None


def _table(path: Path, source: Language | None, targets: Sequence[Language]) -> _Table:
    """A header is the first row with two cells, if they are headings. Titles may stand above it."""
    rows = _rows(path)
    first = next(
        (n for n, cells in rows.items() if sum(map(bool, cells)) > 1), min(rows, default=0)
    )
    cells, below = rows.get(first, []), {n: row for n, row in rows.items() if n > first}
    spoken = [source, *targets] if source else targets
    headed = {
        n: named for n, cell in enumerate(cells) if (named := _heading_language(cell, spoken))
    }
    codes = {language.code for language in headed.values()}
    # "English, Englisch" is a term, and so is "it, es" between English and German.
    is_relevant = not source or any(language.code in codes for language in spoken)
    if len(set(headed.values())) > 1 and is_relevant:
        columns = {language.tag: n for n, language in headed.items()}
        if not (tag := languages.find(source, columns) if source else next(iter(columns))):
            raise InputError(f"{path}:{first}: has no column for {source and source.name}")
        return _Table(below, columns.pop(tag), columns, has_header=True)
    headings = [re.sub(_HEADINGS, "", cell.lower().replace("_", " ")).strip() for cell in cells[:2]]
    has_header = any(cells[:2]) and not any(headings)
    return _Table(below if has_header else rows, 0, {"": 1}, has_header)


def _terms(path: Path, table: _Table, target: Language) -> dict[str, str]:
    if (tag := "" if "" in table.targets else languages.find(target, table.targets)) is None:
        raise InputError(f"{path}: has no column for {target.name}")
    terms: dict[str, str] = {}
    for number, row in table.rows.items():
        cells = dict(enumerate(row))
        source, translation = cells.get(table.source, ""), cells.get(table.targets[tag], "")
        is_name = not any(cells.get(column) for column in table.targets.values())
        with at(f"{path}:{number}"):
            if "\n" in source + translation:
                raise InputError("a term runs over several lines; is a quotation left open?")
            if not table.has_header and any(row[2:]):
                raise InputError(
                    "has more than a term and its translation; put a term with a comma in double "
                    "quotes, or name each column's language in a first row"
                )
            if is_name and _TYPED_FOR_A_TAB.search(source):
                raise InputError("needs a tab between the source term and its translation")
            # A table of several languages may have gaps.
            if (translation or is_name) and (source or len(table.targets) == 1):
                term, translation = entry(source, translation)
                if terms.setdefault(term, translation) != translation:
                    raise InputError(f"{term!r} has another translation above")
    return terms


def read_glossary(path: Path, source: Language, target: Language) -> Glossary:
    """The glossary that a TSV or CSV file has for two languages."""
    return Glossary(_terms(path, _table(path, source, [target]), target))


def source_terms(path: Path, source_lang: str | None) -> list[str]:
    """The source terms and the names, for a recogniser to listen for."""
    table = _table(path, languages.named(source_lang) if source_lang else None, [])
    cells = (row[table.source] for row in table.rows.values() if any(row[table.source :][:1]))
    with at(str(path)):
        return list(dict.fromkeys(entry(cell)[1] for cell in cells))


def check_glossary(path: Path, source_lang: str | None, target_langs: Sequence[str]) -> None:
    """Refuses a file whose translations would be used for several languages at once."""
    source = languages.named(source_lang) if source_lang else None
    targets = [target for target in map(languages.named, target_langs) if target != source]
    table = _table(path, source, targets)
    if len(targets) > 1 and "" in table.targets and any(any(r[1:2]) for r in table.rows.values()):
        header = ", ".join(language.tag for language in [source, *targets] if language)
        raise InputError(
            f"{path}: does not say which language its translations are in; give it a column for "
            f"each language, and a first row with {header}"
        )
