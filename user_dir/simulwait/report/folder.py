"""A results folder: written whole by ``write_report``, and read back by ``stored_rows``.

``outputs/NAME.jsonl`` holds each row's predictions and delays, with no text of the corpus. So a
results folder can be committed, anyone with the test set can check its figures, and rows from
different machines can be compared in pairs.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path

from simulwait.errors import InputError
from simulwait.files import read_versioned, write_json, write_text
from simulwait.report import plots
from simulwait.report.markdown import markdown_report
from simulwait.report.page import html_report
from simulwait.report.results import FORMAT, RESULTS, Report, Row, System
from simulwait.scoring.instances import read_log, with_references
from simulwait.scoring.summary import Summary

_PICTURES = {
    "curves.svg": ("BLEU and RIBES against latency", plots.curves),
    "delays.svg": ("How latency is spread over the sentences", plots.delay_spread),
}


def write_report(report: Report, folder: Path, with_page: bool = True) -> None:
    """The page quotes the test set, so it is left out of a folder that is to be committed."""
    for system in report.systems:
        lines = []
        for index, instance in enumerate(system.summary.instances):
            fields = asdict(instance) | {"source": None, "reference": None}
            entry = {"index": index} | {key: v for key, v in fields.items() if v is not None}
            lines.append(json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n")
        write_text(_outputs(folder, system.facts), "".join(lines))
    drawn = {}
    for name, (description, draw) in _PICTURES.items():
        drawn[description] = draw(report)
        write_text(folder / name, drawn[description])
    descriptions = {name: description for name, (description, _) in _PICTURES.items()}
    write_text(folder / "report.md", markdown_report(report, descriptions))
    if with_page:
        write_text(folder / "report.html", html_report(report, drawn))
    write_json(folder / RESULTS, report.to_json())


def _outputs(folder: Path, row: Row) -> Path:
    return folder / "outputs" / f"{row['name']}.jsonl"


def read_system(
    facts: Row, log: Path, test_set: tuple[list[str], list[str]], tokenize: str
) -> System:
    """A system on ``test_set``, which is (sources, references)."""
    sources, references = test_set
    instances = with_references(read_log(log), references, f"the test set of {log}")
    for number, (instance, source) in enumerate(zip(instances, sources, strict=True), 1):
        if instance.source not in ("", source):
            raise InputError(f"{log}: sentence {number} is not that of the test set")
    filled = [replace(i, source=source) for i, source in zip(instances, sources, strict=True)]
    return System(facts, Summary(filled, tokenize))


def stored_rows(folder: Path) -> list[tuple[Row, Path]]:
    """Each row of a results folder, with its outputs."""
    if not (folder / RESULTS).exists():
        return []
    return [
        (row, _outputs(folder, row)) for row in read_versioned(folder / RESULTS, FORMAT)["rows"]
    ]
