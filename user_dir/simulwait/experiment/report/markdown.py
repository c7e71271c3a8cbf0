"""The report as Markdown."""

import re

from simulwait.experiment.report.tables import Table


def _plain(text: str) -> str:
    """Names come from users, and stay text."""
    return re.sub(r"[\\`*<>|&#]|\](?=\()|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))


def markdown_table(table: Table) -> str:
    """Padded, so that it also reads well in a terminal."""
    rows = [[_plain(cell) for cell in row] for row in (table.header, *table.body)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def markdown_page(
    title: str, paragraphs: list[str], pictures: dict[str, str], tables: list[Table]
) -> str:
    """``pictures`` maps a file name to its description."""
    parts = [f"# {_plain(title)}", *map(_plain, paragraphs)]
    parts += [f"![{description}]({name})" for name, description in pictures.items()]
    for table in tables:
        parts += [f"## {_plain(table.title)}", markdown_table(table), _plain(table.caption)]
    return "\n\n".join(filter(None, parts)) + "\n"
