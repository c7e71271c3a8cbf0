#!/usr/bin/env python
"""Compares the curves of small_parallel_enja at equal latency, from the recipe's stored outputs.

See docs/results.md.
"""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path

import numpy

from simulwait.data.text import read_parallel
from simulwait.errors import exit_on_input_error
from simulwait.report.folder import read_system, stored_rows
from simulwait.report.markdown import markdown_table
from simulwait.report.results import System, label
from simulwait.report.tables import Table
from simulwait.scoring import bootstrap

RESULTS = Path(__file__).parents[1] / "examples" / "small_parallel_enja"
LAGS = [2.0, 3.0, 4.0]
RIVALS = {
    "Wait-k": "multipath-wait*",
    "Wait-k with catch-up": "multipath-catch-up*",
    "Confidence": "multipath-confidence*",
}
# Models with one latency each, which are met at their own LAAL.
SINGLE = "transformer-wait3", "small-ctc-0*", "paper-ctc-*", "fairseq-*"


def bleu_at(lags: list[float], curve: list[System]) -> numpy.ndarray:
    """[1 + resamples, lags], the test set itself first. A curve is level beyond its ends."""
    laal, bleu = (
        numpy.array([[system.row[key], *system.resampled[key]] for system in curve]).T
        for key in ("laal", "bleu")
    )
    return numpy.array(
        [numpy.interp(lags, sorted(x), y[x.argsort()]) for x, y in zip(laal, bleu, strict=True)]
    )


def gains(systems: list[System]) -> Table:
    def curve(pattern: str) -> list[System]:
        return [system for system in systems if fnmatchcase(system.row["name"], pattern)]

    learned = curve("learned*")
    meetings = [(name, curve(pattern), LAGS) for name, pattern in RIVALS.items()]
    meetings += [
        (label(system.row), [system], [system.row["laal"]])
        for pattern in SINGLE
        for system in curve(pattern)
        if not system.row["variant"]
    ]
    body = []
    for name, rival, lags in meetings:
        ours, theirs = (bleu_at(lags, side).mean(axis=1) for side in (learned, rival))
        gain, resampled = ours[0] - theirs[0], (ours - theirs)[1:]
        low, high = bootstrap.interval(resampled)
        cells = ", ".join(f"{lag:.2g}" for lag in lags), f"{theirs[0]:.1f}", f"{ours[0]:.1f}"
        test = f"{gain:+.1f} [{low:.1f}, {high:.1f}]", f"{bootstrap.p_value(resampled):.3f}"
        body.append([name, *cells, *test])
    return Table("", "", ["Rival", "At LAAL", "Its BLEU", "Learned", "Gain", "p"], body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds test.{en,ja}")
    folder = parser.parse_args().data_dir
    with exit_on_input_error():
        test = read_parallel(folder / "test.en", folder / "test.ja")
        systems = [read_system(row, log, test, "none") for row, log in stored_rows(RESULTS)]
    print(markdown_table(gains(systems)))


if __name__ == "__main__":
    main()
