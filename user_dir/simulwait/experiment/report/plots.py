"""The reports' pictures."""

import io
from collections import defaultdict
from itertools import cycle
from operator import itemgetter
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from simulwait.experiment.report.names import (
    MEASURES,
    SYSTEM_NAMES,
    Row,
    label,
    setting_name,
    system_name,
)
from simulwait.experiment.report.results import PERCENTILES, Report

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_COLOURS += ["#999999", "#882255"]
_MARKERS = "osD^vPX<*>dp"  # more than the colours, so that users' own systems look like no other
_REPEATS = [("-", "full"), ("--", "none"), (":", "left"), ("-.", "top")]  # of one system
_NARROW = 3.6  # inches, for a phone
_NOTE_SIZE = 0.14, 0.04  # as shares of a panel's width and height
STYLE: Any = {
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "simulwait",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@matplotlib.rc_context(STYLE)
def rendered(figure: Figure, kind: str = "svg") -> bytes:
    """The figure as an ``svg`` or a ``pdf`` file, which is the same at every run."""
    file, date = io.BytesIO(), "Date" if kind == "svg" else "CreationDate"
    figure.savefig(file, format=kind, metadata={date: None, "Creator": None})
    return file.getvalue()


def _two_panels(lines: int, narrow: bool) -> tuple[Figure, Any]:
    inches = (_NARROW, 6.2 + 0.22 * lines) if narrow else (9, 3.8 + 0.07 * lines)
    figure = Figure(figsize=inches, layout="constrained")
    return figure, figure.subplots(1 + narrow, 2 - narrow)


def _with_legend(figure: Figure, narrow: bool) -> Figure:
    handles, names = figure.axes[0].get_legend_handles_labels()
    layout = {"ncols": 1 if narrow else 3, "frameon": False, "fontsize": 8.5}
    figure.legend(handles, names, loc="outside lower center", **layout)
    return figure


def _looks(report: Report) -> dict[str, tuple[str, str]]:
    """A known system has the same colour and marker in every report."""
    systems = dict.fromkeys([*SYSTEM_NAMES, *(row["system"] for row in report.rows)])
    return dict(zip(systems, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))


def _note_settings(axes: Any, x: str, metric: str, points: list[tuple[Row, str]]) -> None:
    """Writes each row's setting beside it, in its colour, unless another is there already."""
    axes.autoscale_view()
    taken: list[Any] = []
    for row, colour in points:
        if row["setting"] is not None:
            place = row[x], row[metric]
            share = axes.transLimits.transform(place)
            if all((abs(share - other) > _NOTE_SIZE).any() for other in taken):
                taken.append(share)
                note = f"{setting_name(row)} = {row['setting']:g}"
                axes.annotate(
                    note, place, (5, -10), textcoords="offset points", color=colour, size=8
                )


@matplotlib.rc_context(STYLE)
def curves(report: Report, narrow: bool = False) -> Figure:
    """A line for each system and size, with the settings of its ends. A point is the mean of its
    seeds, and variants are left to the tables."""
    lines: dict[tuple[str, str, str | None], list[Row]] = defaultdict(list)
    for row in report.rows:
        if not row["variant"] and report.x in row:
            name = system_name(row) + ", with checks" * bool(row.get("checks"))
            lines[row.get("trained_as") or row["system"], name, row["size"]].append(row)
    (figure, panels), looks = _two_panels(len(lines), narrow), _looks(report)
    unit = "steps" if report.x == "atd" else "source words"
    for axes, metric in zip(panels, ("bleu", "ribes"), strict=True):
        drawn: list[str] = []
        ends: list[tuple[Row, str]] = []
        for (system, name, size), rows in lines.items():
            rows.sort(key=itemgetter(report.x))
            (colour, marker), again = looks[system], drawn.count(system)
            drawn.append(system)
            x, y = [row[report.x] for row in rows], [row[metric] for row in rows]
            low, high = zip(*(row[f"{metric}_ci"] for row in rows), strict=True)
            axes.vlines(x, low, high, colour, alpha=0.25)
            axes.plot(
                x,
                y,
                color=colour,
                marker=marker,
                linestyle=_REPEATS[again % len(_REPEATS)][0],
                fillstyle=_REPEATS[again % len(_REPEATS)][1],
                label=name + (f" ({size})" if size else ""),
            )
            ends += [(row, colour) for row in rows[:1] + rows[1:][-1:]]
        _note_settings(axes, report.x, metric, ends)
        axes.set(xlabel=f"{MEASURES[report.x]} ({unit})", ylabel=metric.upper())
        axes.grid(alpha=0.2)
    return _with_legend(figure, narrow)


@matplotlib.rc_context(STYLE)
def talk_curves(rows: list[Row], narrow: bool = False) -> Figure:
    """A line for each system. A row that wrote nothing before the end has no LongYAAL."""
    lines: dict[str, list[Row]] = defaultdict(list)
    for row in sorted((row for row in rows if "long_yaal" in row), key=itemgetter("long_yaal")):
        lines[row["system"]].append(row)
    figure, panels = _two_panels(len(lines), narrow)
    for axes, metric in zip(panels, ("BLEU", "chrF"), strict=True):
        looks = cycle(_COLOURS), cycle(_MARKERS)
        for (system, own), colour, marker in zip(lines.items(), *looks, strict=False):
            x, y = [row["long_yaal"] / 1000 for row in own], [row[metric.lower()] for row in own]
            axes.plot(x, y, color=colour, marker=marker, label=system)
        axes.set(xlabel="LongYAAL (seconds)", ylabel=metric)
        axes.grid(alpha=0.2)
    return _with_legend(figure, narrow)


@matplotlib.rc_context(STYLE)
def delay_spread(report: Report, narrow: bool = False) -> Figure:
    """Each system's sentences by their LAAL: the quartiles, and the 5th and 95th percentile."""
    systems = [g for g in report.groups.values() if not g.row["variant"] and "laal" in g.row][::-1]
    size = (_NARROW, 1.1 + 0.45 * len(systems)) if narrow else (9, 0.9 + 0.3 * len(systems))
    figure = Figure(figsize=size, layout="constrained")
    axes, looks = figure.subplots(), _looks(report)
    for place, system in enumerate(systems):
        pen = {"color": looks[system.row.get("trained_as") or system.row["system"]][0]}
        spread = dict(zip(PERCENTILES, system.row["laal_spread"], strict=True))
        box = {"whislo": 5, "q1": 25, "med": 50, "q3": 75, "whishi": 95}
        axes.bxp(
            [{name: spread[percentile] for name, percentile in box.items()}],
            positions=[place],
            orientation="horizontal",
            widths=0.35 if narrow else 0.6,
            showfliers=False,
            boxprops=pen,
            whiskerprops=pen,
            capprops=pen,
            medianprops={**pen, "linewidth": 2},
        )
    names = [label(s.row) + (f" ({s.row['size']})" if s.row["size"] else "") for s in systems]
    axes.set_yticks(range(len(systems)), [""] * len(names) if narrow else names)
    for place, name in enumerate(names if narrow else ()):  # above its box, for want of a margin
        axes.text(0.01, place + 0.27, name, transform=axes.get_yaxis_transform(), size=8.5)
    gap = "\n" if narrow else " "
    axes.set_xlabel(f"LAAL of a sentence (source words):{gap}quartiles, and 5% to 95%")
    axes.grid(axis="x", alpha=0.2)
    return figure
