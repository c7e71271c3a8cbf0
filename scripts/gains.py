#!/usr/bin/env python
"""Compares the curves of a `simulwait run` at equal latency. See docs/results.md."""

import argparse
import math
from fnmatch import fnmatchcase
from pathlib import Path

import numpy

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.experiment.report.folder import read_system, stored_results, stored_rows
from simulwait.experiment.report.markdown import markdown_table
from simulwait.experiment.report.results import System
from simulwait.experiment.report.tables import Table
from simulwait.scoring import bootstrap
from simulwait.scoring.summary import waiting_scores
from simulwait.text.reading import read_parallel

LONG, ENOUGH = 15, 50  # source words; such sentences, for a share to mean something


def bleu_at(lags: list[float], curve: list[System], measure: str) -> numpy.ndarray:
    """[1 + resamples, lags], the test set itself first. A curve is level beyond its ends."""
    points = []
    for system in curve:
        assert system.summary
        own = [system.row.get(measure, math.inf), *bootstrap.means(system.summary.each(measure))]
        if own[0] < math.inf:  # a system that always waits to the end has no YAAL
            points.append([own, [system.row["bleu"], *system.resampled["bleu"]]])
    sets = numpy.array(points or [[[math.nan] * (1 + bootstrap.RESAMPLES)] * 2]).transpose(2, 1, 0)
    return numpy.array([numpy.interp(lags, sorted(x), y[x.argsort()]) for x, y in sets])


def gains(
    ours: list[System], rivals: dict[str, list[System]], along: list[float], measure: str
) -> Table:
    """A rival with one latency is met at its own."""
    body = []
    for name, rival in rivals.items():
        lags = along if len(rival) > 1 else [rival[0].row.get(measure, math.inf)]
        own, theirs = (bleu_at(lags, side, measure).mean(axis=1) for side in (ours, rival))
        gain, resampled = own[0] - theirs[0], (own - theirs)[1:]
        low, high = bootstrap.interval(resampled)
        cells = ", ".join(f"{lag:.2g}" for lag in lags), f"{theirs[0]:.1f}", f"{own[0]:.1f}"
        test = f"{gain:+.1f} [{low:.1f}, {high:.1f}]", f"{bootstrap.p_value(resampled):.3f}"
        body.append([name, *cells, *test])
    return Table("", "", ["Rival", f"At {measure.upper()}", "Its BLEU", "Ours", "Gain", "p"], body)


def waiting(systems: list[System]) -> Table:
    """How often a system writes nothing until a long sentence has ended."""
    body = []
    for system in systems:
        assert system.summary
        long = [trace for trace in system.summary.traces if trace.source_length >= LONG]
        if len(long) >= ENOUGH:
            scores = waiting_scores(long)
            shares = (f"{scores[key]:.1%}" for key in ("waited_to_end", "silent_to_end"))
            body.append([system.row["name"], str(len(long)), *shares])
    header = ["Row", f"Sentences of {LONG} words or more", "Waited to the end", "Silent to the end"]
    return Table("", "", header, body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("run", type=Path, help="the --out of `simulwait run`")
    add("--ours", nargs="+", required=True, metavar="ROWS", help="one curve; * is a wildcard")
    add("--rivals", nargs="+", required=True, metavar="ROWS", help="a curve for each pattern")
    add("--at", nargs="+", type=float, default=[2, 3, 4], metavar="LAG", help="default: 2 3 4")
    add("--measure", choices=("laal", "yaal", "atd", "dal"), default="laal", help="default: laal")
    add("--languages", nargs=2, default=["en", "ja"], metavar="LANG", help="default: en ja")
    args = parser.parse_args()

    def curve(pattern: str) -> list[System]:
        rows = [pair for pair in stored_rows(args.run) if fnmatchcase(pair[0]["name"], pattern)]
        if not (rows and all(log.exists() for _, log in rows)):
            raise InputError(f"{args.run}: lacks outputs for {pattern}; run those rows")
        tokenize = stored_results(args.run)["tokenize"]
        return [read_system(row, log, test, tokenize) for row, log in rows]

    with exit_on_input_error():
        test = read_parallel(*(args.run / f"corpus/test.{name}" for name in args.languages))
        ours = [system for pattern in args.ours for system in curve(pattern)]
        rivals = {pattern: curve(pattern) for pattern in args.rivals}
    print(markdown_table(gains(ours, rivals, args.at, args.measure)))
    if (long := waiting([*ours, *(s for rival in rivals.values() for s in rival)])).body:
        print(f"\n{markdown_table(long)}")


if __name__ == "__main__":
    main()
