"""Compare systems on one test set: finished runs, SimulEval's output folders, or logs of talks."""

import argparse
import fnmatch
from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError
from simulwait.experiment.report.names import MEASURES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait report`."""
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        type=Path,
        metavar="FOLDER",
        help="the --out of `simulwait run`, a recipe's folder, the --output of simuleval, or a log "
        "of `translate`; with --segments, a log of `sweep` or `subtitle`",
    )
    test_set = parser.add_mutually_exclusive_group().add_argument
    test_set("--source", type=Path, metavar="FILE", help="the test set's sources")
    test_set("--segments", type=Path, metavar="YAML", help="for talks: each reference's time")
    test_set(
        "--data-dir",
        type=Path,
        metavar="DIR",
        help="for a recipe's folder: its corpus, instead of downloading it",
    )
    add("--reference", type=Path, metavar="FILE", help="the references of --source or --segments")
    add("--out", required=True, type=Path, metavar="DIR", help="where to write the report")
    add("--against", metavar="NAME", help="the row to test the others against (default: the first)")
    add(
        "--x",
        choices=MEASURES,
        help="the measure of latency to draw and compare at (default: laal)",
    )
    add(
        "--ours",
        nargs="+",
        metavar="ROWS",
        help="a curve to test at equal latency; * is a wildcard",
    )
    add("--rivals", nargs="+", metavar="ROWS", help="a curve to test it against, for each pattern")
    add("--at", nargs="+", type=float, metavar="LAG", help="the lags of that test (default: 2 3 4)")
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

    for name in "against", "x", "ours", "rivals", "at":
        if vars(args)[name]:
            raise InputError(f"--{name} does not apply to talks")
    _check_names([log.stem for log in args.folders])
    references = read_lines(args.reference)
    write_talks_report(args.folders, references, args.segments, args.tokenize, args.out)


def _test_set(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The two files, or else the test set of the recipe that is among the folders."""
    from simulwait.experiment.corpus import read_corpus
    from simulwait.experiment.recipe import read_recipe
    from simulwait.text.reading import read_parallel

    if args.source:
        return read_parallel(args.source, args.reference)
    recipes = [folder for folder in args.folders if (folder / "recipe.yaml").is_file()]
    if not recipes:
        raise InputError("give the test set as --source and --reference; no folder has a recipe")
    corpus = read_recipe(recipes[0]).corpus
    test = read_corpus(corpus, args.data_dir, args.out, only_test=True)["test"]
    return test[corpus.source], test[corpus.target]


def _equal_latency(
    args: argparse.Namespace, names: list[str], stored: dict[str, Any]
) -> dict[str, Any]:
    """The curves and the lags of the flags, or else those of the ``stored`` results."""
    if bool(args.ours) != bool(args.rivals):
        raise InputError("--ours and --rivals go together")
    curves, lags = stored.get("curves", {}), stored.get("equal_latency", {})
    if args.ours:
        for pattern in [*args.ours, *args.rivals]:
            if not fnmatch.filter(names, pattern):
                raise InputError(f"{pattern} matches none of the rows: {', '.join(names)}")
        curves = {" ".join(args.ours): args.ours} | {pattern: [pattern] for pattern in args.rivals}
    if args.at and not curves:
        raise InputError("--at needs --ours and --rivals")
    if args.ours or args.at:
        lags = {args.x or "laal": args.at or [2.0, 3.0, 4.0]}
    return {"curves": curves, "equal_latency": lags}


def _of_sentences(args: argparse.Namespace) -> None:
    from simulwait.experiment.report.folder import (
        read_logged_system,
        read_system,
        stored_results,
        stored_rows,
        write_report,
    )
    from simulwait.experiment.report.markdown import markdown_table
    from simulwait.experiment.report.results import Report

    if any(args.out.resolve() == folder.resolve() for folder in args.folders):
        raise InputError(f"--out {args.out} is one of the folders that are read; give another")
    runs = list(filter(None, map(stored_results, args.folders)))
    about = runs[0] if runs else {}
    tokenize = args.tokenize or about.get("tokenize")
    test_set = _test_set(args)
    systems = []
    for folder in args.folders:
        stored = [read_system(*row, test_set, tokenize) for row in stored_rows(folder)]
        systems += stored or [read_logged_system(folder, test_set, tokenize)]
    _check_names([system.facts["name"] for system in systems])
    names = list(dict.fromkeys(s.facts.get("group") or s.facts["name"] for s in systems))
    against = args.against or names[0]
    if against not in names:
        raise InputError(f"--against {against} is none of the rows: {', '.join(names)}")
    known_tests = [test for run in runs for test in run.get("comparisons", [])]
    comparisons = [(name, against) for name in names if name != against]
    if len(runs) == len(args.folders) == 1 and not args.against:
        comparisons = [(test["a"], test["b"]) for test in known_tests]
    report = Report(
        title=about.get("title", "Simultaneous translation"),
        systems=systems,
        note=about.get("note", ""),
        comparisons=comparisons,
        published=about.get("published", []),
        tokenize=tokenize,
        known_tests=known_tests,
        x=args.x or "laal",
        **_equal_latency(args, names, about),
    )
    for table in write_report(report, args.out):
        if "at equal" in table.title:
            print(f"{table.title}\n\n{markdown_table(table)}\n")


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait report`."""
    if bool(args.reference) != bool(args.source or args.segments):
        raise InputError("--reference goes with --source, or with --segments")
    (_of_talks if args.segments else _of_sentences)(args)
    print(f"The report: {args.out / 'report.html'}")
