"""The report's figures for other programs: CSV for a spreadsheet, and tables for LaTeX."""

import csv
import io
import re
from collections.abc import Sequence

from simulwait.experiment.report.names import Row
from simulwait.experiment.report.tables import Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # They could follow a line's end.
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "α": r"$\alpha$",
    "λ": r"$\lambda$",
    "–": "--",
}


def _cells(row: Row) -> Row:
    """The row's single values, and the two ends of each interval."""
    cells: Row = {}
    for key, value in row.items():
        if key.endswith("_ci"):
            cells[f"{key}_low"], cells[f"{key}_high"] = value
        elif isinstance(value, str):  # A spreadsheet must not take a name for a formula.
            cells[key] = re.sub(r"^(?=[=+\-@\t\r])", "'", value)
        elif not isinstance(value, list | dict):
            cells[key] = value
    return cells


def csv_text(rows: Sequence[Row]) -> str:
    """A line for each row, with the keys of ``results.json`` as the header."""
    lines, text = list(map(_cells, rows)), io.StringIO()
    header = list(dict.fromkeys(key for line in lines for key in line))
    writer = csv.DictWriter(text, header, lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue()


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def latex_text(tables: Sequence[Table]) -> str:
    """A ``table*`` for each table. They need the package booktabs."""
    lines = [r"% These tables need \usepackage{booktabs}."]
    for table in tables:
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in [table.header, *table.body])
        lines += ["", r"\begin{table*}", r"\centering\small"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}", r"\toprule", head]
        lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        lines += [rf"\caption{{{_latex(f'{table.title}. {table.caption}')}}}", r"\end{table*}"]
    return "\n".join(lines) + "\n"
