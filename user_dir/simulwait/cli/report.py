"""Compare systems on one test set: finished runs, SimulEval's output folders, or logs of talks."""

import argparse
from pathlib import Path

from simulwait.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        type=Path,
        metavar="FOLDER",
        help="the --out of `simulwait run`, a recipe's folder, or the --output of simuleval; with "
        "--segments, a log of `sweep` or `subtitle`",
    )
    test_set = parser.add_mutually_exclusive_group(required=True).add_argument
    test_set("--source", type=Path, metavar="FILE", help="the test set's sources")
    test_set("--segments", type=Path, metavar="YAML", help="for talks: each reference's time")
    add("--reference", required=True, type=Path, metavar="FILE", help="its references")
    add("--out", required=True, type=Path, metavar="DIR", help="where to write the report")
    add("--against", metavar="NAME", help="the row to test the others against (default: the first)")
    add(
        "--tokenize",
        metavar="NAME",
        help="as for `score` (default: the runs' own, if they have one)",
    )


def _check_names(names: list[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two systems are called {twice[0]}; rename one")


def _of_talks(args: argparse.Namespace) -> None:
    from simulwait.experiment.report.talks import write_talks_report
    from simulwait.text.reading import read_lines

    if args.against:
        raise InputError("--against does not apply to talks, which get no paired tests")
    _check_names([log.stem for log in args.folders])
    references = read_lines(args.reference)
    write_talks_report(args.folders, references, args.segments, args.tokenize, args.out)


def _of_sentences(args: argparse.Namespace) -> None:
    from simulwait.experiment.report.folder import (
        read_system,
        stored_results,
        stored_rows,
        write_report,
    )
    from simulwait.experiment.report.results import Report
    from simulwait.text.reading import read_parallel

    if any(args.out.resolve() == folder.resolve() for folder in args.folders):
        raise InputError(f"--out {args.out} is one of the folders that are read; give another")
    runs = list(filter(None, map(stored_results, args.folders)))
    about = runs[0] if runs else {}
    tokenize = args.tokenize or about.get("tokenize")
    test_set = read_parallel(args.source, args.reference)
    systems = []
    for folder in args.folders:
        name = folder.resolve().name
        for facts, log in stored_rows(folder) or [({"name": name, "system": name}, folder)]:
            systems.append(read_system(facts, log, test_set, tokenize))
    names = [system.facts["name"] for system in systems]
    _check_names(names)
    against = args.against or names[0]
    if against not in names:
        raise InputError(f"--against {against} is none of the rows: {', '.join(names)}")
    report = Report(
        title=about.get("title", "Simultaneous translation"),
        systems=systems,
        note=about.get("note", ""),
        comparisons=[(name, against) for name in names if name != against],
        published=about.get("published", []),
        tokenize=tokenize,
        known_tests=[test for run in runs for test in run.get("comparisons", [])],
    )
    write_report(report, args.out)


def main(args: argparse.Namespace) -> None:
    (_of_talks if args.segments else _of_sentences)(args)
    print(f"The report: {args.out / 'report.html'}")
