"""The report on whole talks: quality against LongYAAL, from the logs of `sweep` or `subtitle`."""

import json
from collections.abc import Sequence
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.experiment.report import plots
from simulwait.experiment.report.folder import check_report_folder, write_for_papers
from simulwait.experiment.report.markdown import markdown_page
from simulwait.experiment.report.names import Row
from simulwait.experiment.report.page import html_page
from simulwait.experiment.report.results import FORMAT, RESULTS, rounded
from simulwait.experiment.report.tables import Table, number
from simulwait.scoring import talks
from simulwait.scoring.quality import Quality
from simulwait.text.files import write_json, write_text
from simulwait.text.reading import raw_lines

_TITLE, _PICTURE = "Simultaneous translation of talks", "BLEU and chrF against LongYAAL"
_LONG_YAAL = (
    "LongYAAL is how long a translation trails the speaker, once it has been cut to the "
    "references. Lower is sooner, and a higher BLEU is better."
)


def _row(log: Path, references: list[str], segments: Path, tokenize: str | None) -> Row:
    """The logs of one model under one kind of policy are one system. Only `sweep` names those."""
    if not talks.is_of_speech(log):
        raise InputError(f"{log}: is no log of talks; `sweep` and `subtitle --log` write one")
    spoken = talks.read_speech_log(log)
    unit = talks.target_unit(spoken, log)
    said, latencies = talks.resegmented(spoken, unit, references, segments)
    first = json.loads(next(line for line in raw_lines(log) if line.strip()))
    flags = [f"--{name}".replace("_", "-") for name in first.get("policy", ())]
    system = " ".join([first.get("model", ""), *flags]).strip() or log.stem
    checks = {"checks": first["checks"]} if "checks" in first else {}
    scores = Quality(said, references[: len(said)], tokenize).scores() | latencies
    return rounded({"name": log.stem, "system": system, "sentences": len(said)} | checks | scores)


def _table(rows: list[Row]) -> Table:
    header = ["Log", "System", "BLEU", "chrF", "LongYAAL (ms)", "With computing (ms)"]
    body = [
        [row["name"], row["system"], number(row, "bleu"), number(row, "chrf")]
        + [number(row, key, ".0f") for key in ("long_yaal", "ca_long_yaal")]
        for row in rows
    ]
    caption = f"{rows[0]['sentences']} sentences. BLEU: {rows[0]['bleu_signature']}."
    return Table("Quality and latency", caption, header, body)


def write_talks_report(
    logs: Sequence[Path], references: list[str], segments: Path, tokenize: str | None, folder: Path
) -> None:
    """Scores the logs of talks, and writes their table and curves into ``folder``."""
    check_report_folder(folder)
    rows = [_row(log, references, segments, tokenize) for log in logs]
    figures, tables = [plots.talk_curves(rows, narrow) for narrow in (False, True)], [_table(rows)]
    pictures = [plots.rendered(figure).decode() for figure in figures]
    write_for_papers(folder, rows, tables, {"curves.svg": figures[0]})
    write_json(folder / RESULTS, {"format": FORMAT, "title": _TITLE, "rows": rows})
    write_text(folder / "curves.svg", pictures[0])
    text = markdown_page(_TITLE, [_LONG_YAAL], {"curves.svg": _PICTURE}, tables)
    write_text(folder / "report.md", text)
    page = html_page(_TITLE, [_LONG_YAAL], {_PICTURE: pictures}, tables)
    write_text(folder / "report.html", page)
