"""A results folder: written whole by ``write_report``, and read back by ``stored_rows``.

``outputs/NAME.jsonl`` holds each row's predictions and delays, with no text of the corpus. With
them, anyone with the test set can compute the figures again, and rows from different machines can
be compared in pairs. A row without them keeps the figures that ``results.json`` has.
"""

import json
import lzma
import math
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from simulwait.core.errors import InputError
from simulwait.core.words import split
from simulwait.experiment.report import plots
from simulwait.experiment.report.curves import equal_latency
from simulwait.experiment.report.for_papers import csv_text, latex_text
from simulwait.experiment.report.markdown import markdown_page
from simulwait.experiment.report.names import Row, explanation
from simulwait.experiment.report.page import html_report
from simulwait.experiment.report.results import FORMAT, RESULTS, Report, System, TestSet, digest
from simulwait.experiment.report.tables import Table, all_tables
from simulwait.policies import POLICIES
from simulwait.scoring.logs import log_lines, read_log, read_settings, with_references
from simulwait.scoring.summary import Summary
from simulwait.text.files import read_versioned, replacing, write_json, write_text

_SETTINGS = "In the picture, the setting of a curve's first and last point stands beside it."
_PICTURES = {
    "curves.svg": ("BLEU and RIBES against latency", plots.curves),
    "delays.svg": ("How latency is spread over the sentences", plots.delay_spread),
}
_KEPT = (
    "source_length",
    "prediction",
    "delays",
    "source_piece_count",
    "piece_delays",
    "waits",
    "repeats",
    "forced_waits",
)


def check_report_folder(folder: Path) -> None:
    """Refuse one in which a report would replace files that are not a report's."""
    names = [RESULTS, "results.csv", "results.tex", "report.md", "report.html", "outputs"]
    names += [name.replace("svg", kind) for name in _PICTURES for kind in ("svg", "pdf")]
    if taken := [folder / name for name in names if (folder / name).exists()]:
        try:
            is_ours = "rows" in read_versioned(folder / RESULTS, FORMAT)
        except (InputError, OSError):
            is_ours = False
        if not is_ours:
            raise InputError(f"{taken[0]}: would be written over; move it, or give another --out")


def _write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_for_papers(
    folder: Path, rows: list[Row], tables: list[Table], figures: dict[str, Figure]
) -> None:
    """Writes the rows as CSV, the tables as LaTeX, and the figures as PDF."""
    write_text(folder / "results.csv", csv_text(rows))
    write_text(folder / "results.tex", latex_text(tables))
    for name, figure in figures.items():
        _write_bytes((folder / name).with_suffix(".pdf"), plots.rendered(figure, "pdf"))


def _write_outputs(system: System, folder: Path, compressed: bool) -> None:
    if system.summary is None:
        return
    entries = (trace.to_json(index) for index, trace in enumerate(system.summary.traces))
    kept = ({k: v for k, v in entry.items() if k in ("index", *_KEPT)} for entry in entries)
    text = "".join(json.dumps(e, ensure_ascii=False, separators=(",", ":")) + "\n" for e in kept)
    plain, packed = _outputs(folder, system.facts)
    path = packed if compressed else plain
    if not (path.exists() and "".join(log_lines(path)) == text):
        _write_bytes(path, lzma.compress(text.encode()) if compressed else text.encode())
    (plain if compressed else packed).unlink(missing_ok=True)


def write_report(report: Report, folder: Path, to_publish: bool = False) -> list[Table]:
    """Writes the folder, and returns the report's tables. A folder ``to_publish`` has compressed
    outputs, no page, which would quote the test set, and no second form of any figure."""
    check_report_folder(folder)
    rows, points = [system.row for system in report.systems], equal_latency(report)
    about = {"title": report.title, "note": report.note, "tokenize": report.tokenize}
    asked = {"curves": report.curves, "equal_latency": report.equal_latency}
    tests = {"comparisons": report.tests, "at_equal_latency": points, "published": report.published}
    write_json(folder / RESULTS, {"format": FORMAT, **about, **asked, "rows": rows, **tests})
    for system in report.systems:
        _write_outputs(system, folder, compressed=to_publish)

    tables = all_tables(report, points)
    paragraphs = [report.note, f"{explanation(report.x)} {_SETTINGS}"]
    figures = {name: draw(report) for name, (_, draw) in _PICTURES.items()}
    drawn = {name: plots.rendered(figure).decode() for name, figure in figures.items()}
    for name, text in drawn.items():
        write_text(folder / name, text)
    descriptions = {name: description for name, (description, _) in _PICTURES.items()}
    write_text(folder / "report.md", markdown_page(report.title, paragraphs, descriptions, tables))
    if not to_publish:
        write_for_papers(folder, rows, tables, figures)
        pictures = {
            description: [drawn[name], plots.rendered(draw(report, narrow=True)).decode()]
            for name, (description, draw) in _PICTURES.items()
        }
        write_text(folder / "report.html", html_report(report, paragraphs, pictures, tables))
    return tables


def _outputs(folder: Path, row: Row) -> tuple[Path, Path]:
    """The two places of a row's outputs: plain, and compressed."""
    plain = folder / "outputs" / f"{row['name']}.jsonl"
    return plain, plain.with_suffix(".jsonl.xz")


def read_system(facts: Row, log: Path, test_set: TestSet, tokenize: str | None) -> System:
    """A system on ``test_set``, which must be the one that it was run on."""
    own, (sources, references) = digest(test_set), test_set
    other = InputError(f"{log}: {facts['name']} was run on other sources or references than these")
    if facts.get("test_set", own) != own:
        raise other
    if "test_set" in facts and not log.exists():
        if tokenize and f"tok:{tokenize}" not in facts["bleu_signature"]:
            raise InputError(f"{log}: is not there, so {facts['name']} cannot be scored anew")
        return System(facts, None)
    logged = read_log(log)
    traces = with_references(logged, references, f"the test set of {log}")
    for number, (trace, source, reference) in enumerate(zip(logged, *test_set, strict=True), 1):
        if (
            trace.source_length not in (len(split(source)), len(split(source, characters=True)))
            or trace.source.replace(" ", "") not in ("", source.replace(" ", ""))
            or trace.reference not in (None, reference)
        ):
            raise InputError(f"{log}: sentence {number} is not that of the test set")
    filled = [replace(t, source=source) for t, source in zip(traces, sources, strict=True)]
    system = System(facts | {"test_set": own}, Summary(filled, tokenize))
    # Format 1 may have no digest, but chrF depends on nothing except the two texts.
    if "test_set" not in facts and "chrf" in facts and facts["chrf"] != system.row["chrf"]:
        raise other
    return system


def read_logged_system(log: Path, test_set: TestSet, tokenize: str | None) -> System:
    """A system that is only a log. The logs of one model under one kind of policy are one system,
    and so lie on one curve."""
    name = log.resolve().name
    system = read_system({"name": name, "system": name}, log, test_set, tokenize)
    if settings := read_settings(log):
        options = settings["policy"]
        option = next((option for option in options if option in POLICIES), "policy")
        words = [settings["model"] or "the default model", *options]
        words += [f"beam {settings['beam']}"] * ((settings["beam"] or 1) > 1)
        try:
            setting = float(options.get(option, ""))
        except ValueError:  # The model follows its own wait, or a user's policy.
            words, setting = [*words, options.get(option, "")], math.nan
        system.facts |= {"system": ", ".join(filter(None, words)), "checks": settings["checks"]}
        system.facts |= {"option": option, "setting": setting if math.isfinite(setting) else None}
        if setting == math.inf:  # It is the last point of the curve of --lag.
            system.facts["trained_as"] = system.facts["system"]
    return system


def stored_results(folder: Path) -> Row:
    """The folder's ``results.json``, or nothing if it has none."""
    path = folder / RESULTS
    return read_versioned(path, FORMAT) if path.exists() else {}


def stored_rows(folder: Path) -> list[tuple[Row, Path]]:
    """Each row of a results folder, with the place of its outputs."""
    places = [(row, *_outputs(folder, row)) for row in stored_results(folder).get("rows", [])]
    return [(row, packed if packed.exists() else plain) for row, plain, packed in places]
