"""The report as one HTML page that needs nothing else, with a browser of sentences."""

import base64
from importlib.resources import files

import jinja2

from simulwait.report.results import Report, label
from simulwait.report.tables import all_tables


def html_report(report: Report, pictures: dict[str, str]) -> str:
    """``pictures`` maps a description to its SVG."""
    sentences = {
        "sources": [instance.source for instance in report.systems[0].summary.instances],
        "references": [instance.reference for instance in report.systems[0].summary.instances],
        "systems": [
            {
                "name": ", ".join(filter(None, [label(system.row), system.row["size"]])),
                "unit": system.summary.unit,
                "outputs": [
                    [instance.prediction, instance.delays, latency and round(latency["laal"], 1)]
                    for instance, latency in zip(
                        system.summary.instances, system.summary.latencies, strict=True
                    )
                ],
            }
            for system in report.systems
        ],
    }
    source = files("simulwait.report").joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True).render(
        report=report,
        tables=all_tables(report),
        pictures={name: base64.b64encode(svg.encode()).decode() for name, svg in pictures.items()},
        sentences=sentences,
    )
