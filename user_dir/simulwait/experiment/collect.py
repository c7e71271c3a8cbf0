"""Gathers the finished rows of a run into a report."""

from pathlib import Path

from simulwait.experiment.evaluation import FACTS, FACTS_FORMAT, TRACES
from simulwait.experiment.plan import Plan
from simulwait.experiment.report.folder import read_system, stored_results, stored_rows
from simulwait.experiment.report.names import Row
from simulwait.experiment.report.results import Report
from simulwait.text.files import read_versioned
from simulwait.text.reading import read_parallel


def reusable_rows(plan: Plan) -> dict[str, tuple[Row, Path]]:
    """The rows stored beside the recipe that were made with today's settings and corpus."""
    rows = {}
    for row, outputs in stored_rows(plan.recipe.folder):
        job = plan.evaluation.get(row["name"])
        if job and row.get("job") == job.version:
            rows[row["name"]] = row, outputs
    return rows


def collect(plan: Plan, reused: dict[str, tuple[Row, Path]]) -> Report:
    """The rows come in the recipe's order. One of this run goes before a ``reused`` one."""
    recipe, systems = plan.recipe, []
    test_set = read_parallel(*map(plan.test_file, (recipe.corpus.source, recipe.corpus.target)))
    for model in recipe.models.values():
        for row in model.rows:
            job = plan.evaluation[row.name]
            if job.is_done():
                facts, log = read_versioned(job.folder / FACTS, FACTS_FORMAT), job.folder / TRACES
                del facts["format"]
            elif row.name in reused:
                facts, log = reused[row.name]
            else:
                continue
            variant = ", ".join(filter(None, [row.variant, facts.get("decoding")]))
            facts |= {"name": row.name, "size": model.size, "variant": variant or None}
            facts |= {"warm_start": model.start_from, "job": job.version}
            facts |= {"group": row.group, "teacher": model.teacher}
            systems.append(read_system(facts, log, test_set, recipe.tokenize))
    return Report(
        title=recipe.title,
        systems=systems,
        note=recipe.note,
        comparisons=recipe.comparisons,
        published=recipe.published,
        tokenize=recipe.tokenize,
        curves=recipe.curves,
        equal_latency=recipe.equal_latency,
        known_tests=[
            test
            for test in stored_results(recipe.folder).get("comparisons", [])
            if test["a"] in reused and test["b"] in reused
        ],
    )
