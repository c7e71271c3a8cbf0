"""The report's tables as plain cells, which Markdown, HTML and the terminal each lay out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from simulwait.experiment.report.curves import curves_of, is_full_sentence
from simulwait.experiment.report.names import MEASURES, SYSTEM_NAMES, Row, label
from simulwait.experiment.report.results import Report
from simulwait.scoring.bootstrap import RESAMPLES

_MISSING = "–"
_NEAR = 0.5  # pieces


class Table(NamedTuple):
    """A table of text. Its first column names the rows."""

    title: str
    caption: str
    header: list[str]
    body: list[list[str]]


def number(row: Row, key: str, style: str = ".2f") -> str:
    """The cell for one figure of a row, or a mark if the row lacks it."""
    return _MISSING if row.get(key) is None else format(row[key], style)


def _with_interval(row: Row, key: str, style: str = ".2f") -> str:
    if row.get(key) is None:
        return _MISSING
    low, high = row[f"{key}_ci"]
    return f"{row[key]:{style}} [{low:.1f}, {high:.1f}]"


def _paper_latency(row: Row) -> str:
    if row.get("latency_mean") is None:
        return _MISSING
    return f"{row['latency_mean']:.2f} ± {row.get('latency_sd', 0):.2f}"


def _with_spread(row: Row, key: str) -> str:
    """With the standard deviation over the seeds, if there are several."""
    spread = row.get(f"{key}_sd")
    return number(row, key) + ("" if spread is None else f" ± {spread:.2f}")


def _name(row: Row) -> str:
    return label(row) + (f" ({row['size']})" if row.get("size") else "")


def overview(report: Report) -> Table:
    """The main scores of each system."""
    has_seeds = any("seeds" in row for row in report.rows)
    body = [
        [
            _name(row),
            _with_spread(row, "bleu"),
            _with_spread(row, report.x),
            "[{:.1f}, {:.1f}]".format(*row["bleu_ci"]),
            *(number(row, key) for key in ("chrf", "ribes")),
            _paper_latency(row),
            *[str(row.get("seeds", 1))] * has_seeds,
        ]
        for row in report.rows
    ]
    header = ["System", "BLEU", MEASURES[report.x], "95% interval", "chrF", "RIBES"]
    header += ["Latency (pieces)", *["Seeds"] * has_seeds]
    first = report.rows[0]
    caption = (
        f"{first['sentences']} sentences. The interval is BLEU's, by bootstrap. "
        + "With several seeds, a score is their mean ± their standard deviation. " * has_seeds
        + f"For {MEASURES[report.x]}, the target is counted in {first['target_unit']}s. The "
        f"latency is the paper's, ± its spread over sentences. BLEU: {first['bleu_signature']}."
    )
    return Table("Quality and latency", caption, header, body)


def _minutes(row: Row) -> str:
    """On a CPU, other work on the machine does not count."""
    is_cpu = row.get("cpu_minutes") and row.get("hardware", "").endswith("bf16")
    return number(row, "cpu_minutes" if is_cpu else "training_minutes", ".0f")


def _curves(report: Report, points: list[Row], measure: str) -> list[Table]:
    lags, name = report.equal_latency[measure], MEASURES[measure]
    at = {(p["curve"], p["lag"]): p for p in points if p["measure"] == measure}
    curves = [c for c in curves_of(report) if any((c.name, lag) in at for lag in lags)]
    scores, gains = [], []
    for curve in curves:
        cells = [at.get((curve.name, lag), {}) for lag in lags]
        full = next((g.row for g in curve.groups if is_full_sentence(g.row)), {})
        row = curve.points[0].row
        budget = str(len(curve.seeds)), number(row, "updates", ",.0f"), _minutes(row)
        scores.append([curve.name, *(_with_spread(c, "bleu") for c in [*cells, full]), *budget])
        if any("gain" in cell for cell in cells):
            gains.append([curve.name, *(_with_interval(cell, "gain", "+.2f") for cell in cells)])
    columns = [f"{name} {lag:g}" for lag in lags]
    about = (
        "Each curve is interpolated between its rows, and has no value where it does not reach. "
        "± is the standard deviation over the seeds. The minutes are those of one model's training."
    )
    test = (
        f"Brackets hold 95% intervals, from {RESAMPLES} paired resamples of the sentences. "
        "Where a curve has several seeds, those are resampled too."
    )
    header = ["System", *columns, "Full sentence", "Seeds", "Updates", "Minutes"]
    title = f"The gain in BLEU of {next(iter(report.curves), '')}, at equal {name}"
    return [
        Table(f"BLEU at equal {name}", about, header, scores),
        Table(title, test, ["On", *columns], gains),
    ]


def _by_length(report: Report) -> Table:
    rows = [row for row in report.rows if len(row.get("by_length", ())) > 1]
    parts = rows[0]["by_length"] if rows else []
    header = ["System", *("{} to {} words".format(*part["words"]) for part in parts)]
    body = [
        [_name(row), *(f"{number(p, 'bleu')} ({number(p, 'laal')})" for p in row["by_length"])]
        for row in rows
    ]
    counts = ", ".join(str(part["sentences"]) for part in parts)
    caption = f"Cells are BLEU (LAAL). The columns have {counts} sentences."
    return Table("By the source's length", caption, header, body)


def _answers(row: Row, theirs: Row, published: list[Row]) -> bool:
    """A row stands beside the published one of its setting. CTC-wait with a lag or a target has
    no such setting, so it stands beside the one of the nearest latency, if that is near."""
    if row["system"].removesuffix("_rollout") != theirs["system"] or row.get("trained_as"):
        return False
    if not any(row.get(key) for key in ("lag", "target_lag", "target_latency")):
        return bool(row["setting"] == theirs.get("setting"))

    def distance(other: Row) -> float:
        return abs(row["latency_mean"] - other.get("latency_mean", math.inf))

    nearest = min((other for other in published if other["system"] == "ctc_wait"), key=distance)
    return nearest is theirs and distance(theirs) < _NEAR


def _published(report: Report) -> Table:
    body, plain = [], [row for row in report.rows if not row["variant"]]
    for theirs in report.published:
        same = [row for row in plain if _answers(row, theirs, report.published)]
        for row in {**theirs, "size": "published"}, *same:
            scores = number(row, "bleu"), number(row, "ribes"), _paper_latency(row)
            body.append([_name(row), *scores])
    header = ["System", "BLEU", "RIBES", "Latency (pieces)"]
    return Table("Beside the published figures", "", header, body)


def _tests(report: Report) -> Table:
    body = []
    for test in report.tests:
        cells = [_name(report.groups[test[side]].row) for side in "ab"]
        for key in "bleu", "ribes":
            cells += [_with_interval(test, key, "+.2f"), number(test, f"{key}_p", ".3f")]
        body.append([*cells, _with_interval(test, "laal", "+.2f")])
    caption = (
        f"A minus B, by paired bootstrap over sentences ({RESAMPLES} resamples, two-sided). "
        "Seeds are resampled too; with one seed, this measures only the test set's noise."
    )
    return Table("Paired tests", caption, ["A", "B", "BLEU", "p", "RIBES", "p", "LAAL"], body)


def _kinds_of_delay(row: Row) -> list[str]:
    """Under our other policies every read may be a wait, so their count says nothing."""
    if row["system"] in SYSTEM_NAMES and not row["system"].startswith("ctc_wait"):
        return [_MISSING] * 2
    return [number(row, "waits"), number(row, "repeats")]


def _delays(report: Report) -> Table:
    body = []
    for row in report.rows:
        spread = " / ".join(f"{value:.1f}" for value in (row["laal_spread"] or [])[1::2])
        cells = [number(row, key) for key in ("laal", "yaal", "al", "dal", "ap", "atd")]
        cells += [number(row, key, ".0%") for key in ("waited_to_end", "silent_to_end")]
        body.append([_name(row), spread, *cells, *_kinds_of_delay(row)])
    header = ["System", "LAAL 10 / 50 / 90%", "LAAL", "YAAL", "AL", "DAL", "AP", "ATD"]
    header += ["Waited", "Silent", "Waits", "Repeats"]
    caption = (
        "Percentiles are over sentences. Waited: no piece was written before the last one was "
        "read. Silent: nothing whole was shown before the last word. "
        "Waits and repeats are CTC-wait's two kinds of delay, a sentence."
    )
    return Table("Delays", caption, header, body)


def _training(report: Report) -> Table:
    body = [
        [
            _name(row),
            number(row, "parameters", ","),
            row.get("warm_start") or _MISSING,
            row.get("teacher") or _MISSING,
            number(row, "updates", ",.0f"),
            _minutes(row),
            row["hardware"],
            number(row.get("simuleval") or {}, "differing_sentences", "g"),
        ]
        for row in report.rows
        if "hardware" in row
    ]
    header = ["System", "Parameters", "Starts from", "Teacher", "Updates", "Minutes", "Hardware"]
    header += ["Differing"]
    caption = (
        "The updates and the minutes include those of the model that a row starts from. On a CPU, "
        "the minutes are CPU time. "
        "Differing: sentences for which the simuleval program got other words or delays."
    )
    return Table("Training", caption, header, body)


def all_tables(report: Report, points: Sequence[Row] = ()) -> list[Table]:
    """The tables that have any rows. ``points`` are the report's figures at ``equal_latency``."""
    tables = [t for measure in report.equal_latency for t in _curves(report, [*points], measure)]
    tables += [make(report) for make in (overview, _published, _tests, _by_length, _delays)]
    return [table for table in [*tables, _training(report)] if table.body]
