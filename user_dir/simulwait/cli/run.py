"""Run a recipe: prepare, train, evaluate and report. Run it again to go on where it stopped."""

import argparse
import shlex
from fnmatch import filter as filter_names
from pathlib import Path

from simulwait.cli.options import positive
from simulwait.core.errors import InputError, require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait run`."""
    add = parser.add_argument
    add("recipe", type=Path, help="a recipe file, or a folder with recipe.yaml")
    add("--out", required=True, type=Path, metavar="DIR", help="for data, models and the report")
    add("--data-dir", type=Path, metavar="DIR", help="the corpus, instead of downloading it")
    add("--only", nargs="+", metavar="NAME", help="only these rows; * and ? are wildcards")
    add("--dry-run", action="store_true", help="print what would run, and do nothing")
    add("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    add("--jobs", type=positive, help="jobs side by side (default: one for each GPU or core)")
    add("--threads", type=positive, default=1, help="CPU threads for each job (default: 1)")
    add(
        "--publish",
        action="store_true",
        help="also keep the results beside the recipe, and reuse the rows that are kept there",
    )


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait run`."""
    require_extra("train", "`simulwait run`", "fairseq", "simuleval")
    import torch

    from simulwait.cli.run_checks import check_flags
    from simulwait.experiment.collect import collect, reusable_rows
    from simulwait.experiment.corpus import gather_corpus
    from simulwait.experiment.plan import Plan, with_needs
    from simulwait.experiment.recipe import read_recipe
    from simulwait.experiment.report.folder import check_report_folder, write_report
    from simulwait.experiment.report.markdown import markdown_table
    from simulwait.experiment.report.tables import overview
    from simulwait.experiment.runner import make_slots, run_jobs

    recipe = read_recipe(args.recipe)
    groups = {row.name: row.group for model in recipe.models.values() for row in model.rows}
    names = _chosen(groups, args.only)
    device = args.device or ("cuda" if torch.cuda.is_available() else "cpu")
    for folder in [args.out] + [recipe.folder] * args.publish:
        check_report_folder(folder)
    check_flags(recipe, names)
    slots = [] if args.dry_run else make_slots(device, args.jobs, args.threads)
    digests = gather_corpus(recipe, args.data_dir, args.out, args.dry_run)
    plan = Plan(recipe, args.out, digests)
    reused = reusable_rows(plan) if args.publish else {}
    plan.wanted = [name for name in names if name not in reused]
    jobs = with_needs([plan.evaluation[name] for name in plan.wanted])
    if args.dry_run:
        if not digests:
            print("# the corpus is not there yet, so it is not known which jobs are done")
        print(f"# the corpus is first copied, cleaned, to {args.out / 'corpus'}")
        print("".join(f"# published already: {n}\n" for n in names if n in reused), end="")
        for job in jobs:
            lines = (
                [f"# done already: {job.name}"]
                if job.is_done()
                else map(shlex.join, job.commands(device))
            )
            print("\n".join(lines))
        return
    failed = run_jobs(jobs, slots)
    # Read again: another run may have published in the meantime.
    report = collect(plan, reusable_rows(plan) if args.publish else {})
    if report.systems:
        write_report(report, args.out)
        if args.publish:
            write_report(report, recipe.folder, to_publish=True)
        print(f"\n{markdown_table(overview(report))}\n\nThe report: {args.out / 'report.html'}")
    if failed:
        raise InputError(f"these jobs did not finish: {', '.join(job.name for job in failed)}")


def _chosen(groups: dict[str, str], patterns: list[str] | None) -> list[str]:
    """The rows whose name, with or without its seed, matches a pattern. They come in the order of
    the patterns, which is then the order of work."""
    chosen: dict[str, None] = {}
    for pattern in patterns or ["*"]:
        matches = [name for name, group in groups.items() if filter_names([name, group], pattern)]
        if not matches:
            raise InputError(f"--only {pattern} matches none of the rows: {', '.join(groups)}")
        chosen |= dict.fromkeys(matches)
    return list(chosen)
