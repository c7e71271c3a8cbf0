"""The report's two pictures, as SVG."""

import io
from collections import defaultdict
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from simulwait.report.results import SYSTEM_NAMES, Report, Row, label, system_name

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_COLOURS += ["#999999", "#882255"]
_MARKERS = "osD^vPX<*>dp"  # more than the colours, so that users' own systems look like no other
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "simulwait",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _looks(report: Report) -> dict[str, tuple[str, str]]:
    """A known system has the same colour and marker in every report."""
    systems = dict.fromkeys([*SYSTEM_NAMES, *(row["system"] for row in report.rows)])
    return dict(zip(systems, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))


@matplotlib.rc_context(_STYLE)
def curves(report: Report) -> str:
    """A line for each system and size. Other seeds and ablations are left to the tables."""
    lines: dict[tuple[str, str, str | None], list[Row]] = defaultdict(list)
    for row in report.rows:
        if not row["variant"] and "laal" in row:
            lines[row["system"], system_name(row), row["size"]].append(row)
    figure, looks = Figure(figsize=(9, 4.2), layout="constrained"), _looks(report)
    panels = figure.subplots(1, 2)
    for axes, metric in zip(panels, ("bleu", "ribes"), strict=True):
        drawn: list[str] = []
        for (system, name, size), rows in lines.items():
            rows.sort(key=lambda row: row["laal"])
            (colour, marker), again = looks[system], system in drawn
            drawn.append(system)
            x, y = [row["laal"] for row in rows], [row[metric] for row in rows]
            low, high = zip(*(row[f"{metric}_ci"] for row in rows), strict=True)
            axes.vlines(x, low, high, colour, alpha=0.25)
            axes.plot(
                x,
                y,
                color=colour,
                marker=marker,
                linestyle="--" if again else "-",
                markerfacecolor="white" if again else colour,
                label=name + (f" ({size})" if size else ""),
            )
            for row in rows:
                if row["setting"] is not None:
                    note, place = f"{row['setting']:g}", (row["laal"], row[metric])
                    axes.annotate(
                        note, place, (5, -10), textcoords="offset points", color=colour, size=8
                    )
        axes.set(xlabel="LAAL (source words)", ylabel=metric.upper())
        axes.grid(alpha=0.2)
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False)
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def delay_spread(report: Report) -> str:
    """Each system's sentences by their LAAL: the quartiles, and the 5th and 95th percentile."""
    systems = [s for s in reversed(report.systems) if not s.row["variant"] and "laal" in s.row]
    figure = Figure(figsize=(9, 0.9 + 0.3 * len(systems)), layout="constrained")
    axes, looks = figure.subplots(), _looks(report)
    for place, system in enumerate(systems):
        pen = {"color": looks[system.row["system"]][0]}
        axes.boxplot(
            [latency["laal"] for latency in system.summary.latencies if latency],
            positions=[place],
            orientation="horizontal",
            whis=(5, 95),
            widths=0.6,
            showfliers=False,
            boxprops=pen,
            whiskerprops=pen,
            capprops=pen,
            medianprops={**pen, "linewidth": 2},
        )
    names = [label(s.row) + (f" ({s.row['size']})" if s.row["size"] else "") for s in systems]
    axes.set_yticks(range(len(systems)), names)
    axes.set_xlabel("LAAL of a sentence (source words): quartiles, and 5% to 95%")
    axes.grid(axis="x", alpha=0.2)
    return _svg(figure)
