"""A results folder: written whole by ``write_report``, and read back by ``stored_rows``.

``outputs/NAME.jsonl`` holds each row's predictions and delays, with no text of the corpus. With
them, anyone with the test set can check the figures, and rows from different machines can be
compared in pairs. A row without them keeps the figures that ``results.json`` has.
"""

import json
from dataclasses import replace
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.core.words import split
from simulwait.experiment.report import plots
from simulwait.experiment.report.markdown import markdown_report
from simulwait.experiment.report.page import html_report
from simulwait.experiment.report.results import (
    FORMAT,
    RESULTS,
    Report,
    Row,
    System,
    TestSet,
    digest,
)
from simulwait.scoring.logs import read_log, with_references
from simulwait.scoring.summary import Summary
from simulwait.text.files import read_versioned, write_json, write_text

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
    names = RESULTS, "report.md", "report.html", "outputs", *_PICTURES
    if taken := [folder / name for name in names if (folder / name).exists()]:
        try:
            is_ours = "rows" in read_versioned(folder / RESULTS, FORMAT)
        except (InputError, OSError):
            is_ours = False
        if not is_ours:
            raise InputError(f"{taken[0]}: would be written over; move it, or give another --out")


def write_report(report: Report, folder: Path, with_page: bool = True) -> None:
    """The page quotes the test set, so it is left out of a folder that is to be committed."""
    check_report_folder(folder)
    write_json(folder / RESULTS, report.to_json())
    for system in report.systems:
        lines = []
        for index, trace in enumerate(system.summary.traces if system.summary else []):
            entry = {k: v for k, v in trace.to_json(index).items() if k in ("index", *_KEPT)}
            lines.append(json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n")
        if lines:
            write_text(_outputs(folder, system.facts), "".join(lines))
    drawn = {}
    for name, (description, draw) in _PICTURES.items():
        drawn[description] = [draw(report, narrow) for narrow in (False, True)[: 1 + with_page]]
        write_text(folder / name, drawn[description][0])
    descriptions = {name: description for name, (description, _) in _PICTURES.items()}
    write_text(folder / "report.md", markdown_report(report, descriptions))
    if with_page:
        write_text(folder / "report.html", html_report(report, drawn))


def _outputs(folder: Path, row: Row) -> Path:
    return folder / "outputs" / f"{row['name']}.jsonl"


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


def stored_results(folder: Path) -> Row:
    path = folder / RESULTS
    return read_versioned(path, FORMAT) if path.exists() else {}


def stored_rows(folder: Path) -> list[tuple[Row, Path]]:
    """Each row of a results folder, with the place of its outputs."""
    return [(row, _outputs(folder, row)) for row in stored_results(folder).get("rows", [])]
