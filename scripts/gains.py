#!/usr/bin/env python
"""Compares an example's curves at equal latency, from the recipe's stored outputs.

See docs/results.md.
"""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path

import numpy

from simulwait.text.reading import read_parallel
from simulwait.core.errors import exit_on_input_error
from simulwait.text.files import read_versioned
from simulwait.experiment.report.folder import read_system, stored_rows
from simulwait.experiment.report.markdown import markdown_table
from simulwait.experiment.report.results import FORMAT, RESULTS, System, label
from simulwait.experiment.report.tables import Table
from simulwait.scoring import bootstrap
from simulwait.scoring.summary import waiting_scores

EXAMPLES = Path(__file__).parents[1] / "examples"
LAGS = {"small_parallel_enja": [2.0, 3.0, 4.0], "kftt": [5.0, 7.5, 10.0]}
LONG, ENOUGH = 15, 50  # source words; such sentences, for a share to mean something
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


def gains(systems: list[System], along: list[float]) -> Table:
    def curve(pattern: str) -> list[System]:
        return [system for system in systems if fnmatchcase(system.row["name"], pattern)]

    learned = curve("learned*")
    meetings = [(name, curve(pattern), along) for name, pattern in RIVALS.items() if curve(pattern)]
    meetings += [
        (f"{label(system.row)} ({system.row['size']})", [system], [system.row["laal"]])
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


def waiting(systems: list[System]) -> Table:
    """How often a system writes nothing until a long sentence has ended."""
    body = []
    for system in systems:
        long = [i for i in system.summary.instances if i.source_length >= LONG]
        if len(long) >= ENOUGH:
            scores = waiting_scores(long)
            shares = (f"{scores[key]:.1%}" for key in ("waited_to_end", "silent_to_end"))
            body.append([system.row["name"], str(len(long)), *shares])
    header = ["Row", f"Sentences of {LONG} words or more", "Waited to the end", "Silent to the end"]
    return Table("", "", header, body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds test.{en,ja}")
    parser.add_argument("--example", choices=LAGS, default="small_parallel_enja")
    args = parser.parse_args()
    folder, results = args.data_dir, EXAMPLES / args.example
    with exit_on_input_error():
        test = read_parallel(folder / "test.en", folder / "test.ja")
        tokenize = read_versioned(results / RESULTS, FORMAT)["tokenize"]
        systems = [read_system(row, log, test, tokenize) for row, log in stored_rows(results)]
    print(markdown_table(gains(systems, LAGS[args.example])))
    if (long := waiting(systems)).body:
        print(f"\n{markdown_table(long)}")


if __name__ == "__main__":
    main()
