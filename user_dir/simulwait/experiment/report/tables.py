"""The report's tables as plain cells, which Markdown, HTML and the terminal each lay out."""

import math
from typing import NamedTuple

from simulwait.experiment.report.results import SYSTEM_NAMES, Report, Row, label
from simulwait.scoring.bootstrap import RESAMPLES

LAAL = (
    "LAAL, the length-adaptive average lagging, is how many source words a translation trails "
    "the speaker. Lower is sooner, and a higher BLEU is better."
)
_MISSING = "–"
_NEAR = 0.5  # pieces


class Table(NamedTuple):
    title: str
    caption: str
    header: list[str]
    body: list[list[str]]


def number(row: Row, key: str, style: str = ".2f") -> str:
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


def _name(row: Row) -> list[str]:
    return [label(row), row.get("size") or _MISSING]


def overview(report: Report) -> Table:
    header = ["System", "Size", "BLEU", "chrF", "RIBES", "LAAL", "Latency (pieces)"]
    header += ["Waited to the end", "Silent to the end"]
    body = [
        [
            *_name(row),
            _with_interval(row, "bleu"),
            number(row, "chrf"),
            *(_with_interval(row, key) for key in ("ribes", "laal")),
            _paper_latency(row),
            *(number(row, key, ".0%") for key in ("waited_to_end", "silent_to_end")),
        ]
        for row in report.rows
    ]
    first = report.rows[0]
    caption = (
        f"{first['sentences']} sentences. Brackets hold 95% bootstrap intervals. LAAL is in source "
        f"words, against target {first['target_unit']}s. Waited: no piece was written before the "
        f"last one was read. Silent: no whole {first['target_unit']}, before the last word. "
        f"BLEU: {first['bleu_signature']}."
    )
    return Table("Quality and latency", caption, header, body)


def _answers(row: Row, theirs: Row, published: list[Row]) -> bool:
    """A row stands beside the published one of its setting. CTC-wait with a lag or a target has
    no such setting, so it stands beside the one of the nearest latency, if that is near."""
    if row["system"].removesuffix("_rollout") != theirs["system"]:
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
            body.append(
                [*_name(row), number(row, "bleu"), number(row, "ribes"), _paper_latency(row)]
            )
    header = ["System", "Size", "BLEU", "RIBES", "Latency (pieces)"]
    return Table("Beside the published figures", "", header, body)


def _tests(report: Report) -> Table:
    rows = {row["name"]: row for row in report.rows}
    body = []
    for test in report.tests:
        cells = [", ".join(n for n in _name(rows[test[side]]) if n != _MISSING) for side in "ab"]
        for key in "bleu", "ribes":
            cells += [_with_interval(test, key, "+.2f"), number(test, f"{key}_p", ".3f")]
        body.append([*cells, _with_interval(test, "laal", "+.2f")])
    caption = (
        f"A minus B, by paired bootstrap over sentences ({RESAMPLES} resamples, two-sided). "
        "This measures the test set's noise, not that of training."
    )
    return Table("Paired tests", caption, ["A", "B", "BLEU", "p", "RIBES", "p", "LAAL"], body)


def _kinds_of_delay(row: Row) -> list[str]:
    """Under our other policies every read may be a wait, so their count says nothing."""
    if row["system"] in SYSTEM_NAMES and not row["system"].startswith("ctc_wait"):
        return [_MISSING] * 2
    return [number(row, "waits"), number(row, "repeats")]


def _delays(report: Report) -> Table:
    body = []
    for system in report.systems:
        spread = (system.row["laal_spread"] or [])[1::2]
        cells = [number(system.row, key) for key in ("yaal", "al", "dal", "ap", "atd")]
        cells += _kinds_of_delay(system.row)
        body.append([*_name(system.row), " / ".join(f"{value:.1f}" for value in spread), *cells])
    header = ["System", "Size", "LAAL 10 / 50 / 90%", "YAAL", "AL", "DAL", "AP", "ATD"]
    header += ["Waits", "Repeats"]
    caption = (
        "Percentiles are over sentences. "
        "Waits and repeats are CTC-wait's two kinds of delay, a sentence."
    )
    return Table("Delays", caption, header, body)


def _training(report: Report) -> Table:
    body = [
        [
            *_name(row),
            number(row, "parameters", ","),
            row.get("warm_start") or _MISSING,
            number(row, "epochs", "g"),
            number(row, "training_minutes", ".0f"),
            row["hardware"],
            number(row.get("simuleval") or {}, "differing_sentences", "d"),
        ]
        for row in report.rows
        if "hardware" in row
    ]
    header = ["System", "Size", "Parameters", "Starts from", "Epochs", "Minutes", "Hardware"]
    header += ["Differing"]
    caption = (
        "The minutes include those of the model that a row starts from; the epochs do not. "
        "Differing: sentences for which the simuleval program got other words or delays."
    )
    return Table("Training", caption, header, body)


def all_tables(report: Report) -> list[Table]:
    tables = (make(report) for make in (overview, _published, _tests, _delays, _training))
    return [table for table in tables if table.body]
