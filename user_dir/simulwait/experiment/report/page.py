"""The report as one HTML page that needs nothing else, with a browser of sentences."""

import base64
from importlib.resources import files

import jinja2

from simulwait.core.words import split
from simulwait.experiment.report.names import label
from simulwait.experiment.report.results import Report
from simulwait.experiment.report.tables import Table


def _address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def html_page(
    title: str,
    paragraphs: list[str],
    pictures: dict[str, list[str]],
    tables: list[Table],
    sentences: object = None,
) -> str:
    """``pictures`` maps a description to its SVG for a wide screen, and for a narrow one."""
    source = files("simulwait.experiment.report").joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True).render(
        title=title,
        paragraphs=filter(None, paragraphs),
        tables=tables,
        pictures={name: list(map(_address, svgs)) for name, svgs in pictures.items()},
        sentences=sentences,
    )


def html_report(
    report: Report, paragraphs: list[str], pictures: dict[str, list[str]], tables: list[Table]
) -> str:
    """The page with its browser of sentences, which shows the first seed of each system."""
    firsts = (group.systems[0] for group in report.groups.values())
    summaries = [(system.row, system.summary) for system in firsts if system.summary]
    traces = summaries[0][1].traces if summaries else []
    sentences = {
        "sources": [split(t.source, len(split(t.source)) != t.source_length) for t in traces],
        "references": [trace.reference for trace in traces],
        "systems": [
            {
                "name": ", ".join(filter(None, [label(row), row["size"]])),
                "unit": summary.unit,
                "outputs": [
                    [trace.prediction, trace.delays, latency and round(latency["laal"], 1)]
                    for trace, latency in zip(summary.traces, summary.latencies, strict=True)
                ],
            }
            for row, summary in summaries
        ],
    }
    return html_page(report.title, paragraphs, pictures, tables, sentences)
