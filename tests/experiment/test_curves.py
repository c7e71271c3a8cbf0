"""Seeds, tests at equal latency, and the files for a paper."""

import csv
import json
import random

import pytest

from helpers import refusal, simulwait, write_lines
from simulwait.core.trace import Trace
from simulwait.experiment.report.curves import equal_latency
from simulwait.experiment.report.results import Report, System
from simulwait.experiment.report.tables import all_tables
from simulwait.scoring.summary import Summary

LENGTHS = [8, 12, 16] * 40
SOURCES = [" ".join(f"s{n}" for n in range(length)) for length in LENGTHS]
REFERENCES = [source.replace("s", "t") for source in SOURCES]


def traces(k, errors, seed=0):
    """Wait-k, whose LAAL is k, with that share of wrong words."""
    rng, made = random.Random(seed), []
    for source, reference, length in zip(SOURCES, REFERENCES, LENGTHS, strict=True):
        text = " ".join("x" if rng.random() < errors else word for word in reference.split())
        delays = [min(k + j, length) for j in range(length)]
        made.append(Trace(source, text, "word", delays, length, reference=reference))
    return made


def system(group, k, errors, seed=1):
    facts = {"name": f"{group}-{seed}", "group": group, "system": group, "seed": seed}
    return System(facts, Summary(traces(k, errors, seed), "none"))


def compared(systems, lags):
    curves = {"ours": ["a*"], "theirs": ["b*"]}
    report = Report("", systems, curves=curves, equal_latency={"laal": lags})
    return report, {(row["curve"], row["lag"]): row for row in equal_latency(report)}


def test_a_curve_is_interpolated_and_has_no_value_beyond_its_ends():
    systems = [system("a2", 2, 0.3), system("a4", 4, 0.1), system("a-full", 99, 0)]
    report, at = compared([*systems, system("b1", 1, 0.3), system("b3", 3, 0.3)], [1, 3, 4, 6])
    assert set(at) == {("ours", 3), ("ours", 4), ("theirs", 1), ("theirs", 3)}
    mean = (systems[0].row["bleu"] + systems[1].row["bleu"]) / 2
    assert at["ours", 3]["bleu"] == pytest.approx(mean, abs=1e-3)
    test = at["theirs", 3]
    assert test["gain"] == pytest.approx(mean - test["bleu"], abs=1e-3)
    assert 0 < test["gain_ci"][0] < test["gain"] < test["gain_ci"][1] and test["gain_p"] < 0.01
    assert "gain" not in at["theirs", 1]
    scores = all_tables(report, list(at.values()))[0]
    assert scores.body[0][scores.header.index("Full sentence")] == "100.00"


def test_one_lucky_seed_is_no_significant_gain():
    theirs = [system("b", 3, 0.2, seed) for seed in (1, 2, 3)]
    ours = [system("a", 3, errors, seed) for seed, errors in enumerate((0.02, 0.24, 0.24), 1)]
    assert compared(ours[:1] + theirs[:1], [3])[1]["theirs", 3]["gain_ci"][0] > 10
    report, at = compared(ours + theirs, [3])
    test = at["theirs", 3]
    assert test["gain"] > 5 and test["gain_ci"][0] < 0 and test["seeds"] == 3
    report.comparisons = [("a", "b")]
    assert report.tests[0]["bleu_ci"] == pytest.approx(test["gain_ci"], abs=1e-3)
    mean, scores = report.rows[0], [one.row["bleu"] for one in ours]
    assert mean["bleu"] == pytest.approx(sum(scores) / 3, abs=1e-3) and mean["bleu_sd"] > 10


def test_quality_and_lag_are_given_by_the_sources_length():
    short, middle, long = Summary(traces(10, 0), "none").by_length()
    assert [part["words"] for part in (short, middle, long)] == [[8, 8], [12, 12], [16, 16]]
    assert (short["laal"], long["laal"], long["sentences"]) == (8, 10, 40)


@pytest.fixture
def arguments(tmp_path):
    for name, k, errors in ("=a2", 2, 0.3), ("=a4", 4, 0.1), ("b_2", 2, 0.4), ("b_4", 4, 0.3):
        lines = (json.dumps(trace.to_json(n)) for n, trace in enumerate(traces(k, errors)))
        write_lines(tmp_path / "logs" / name, lines)
    sides = write_lines(tmp_path / "en", SOURCES), write_lines(tmp_path / "ja", REFERENCES)
    logs = sorted((tmp_path / "logs").iterdir())
    return "report", *logs, "--source", sides[0], "--reference", sides[1], "--out", tmp_path / "out"


def test_the_command_tests_at_equal_latency_and_writes_files_for_a_paper(arguments, capsys):
    simulwait(*arguments, "--ours =a* --rivals b* --x dal --at 3")
    out = arguments[-1]
    assert "at equal DAL" in capsys.readouterr().out
    *_, test = json.loads((out / "results.json").read_text("utf-8"))["at_equal_latency"]
    assert (test["curve"], test["measure"], test["lag"]) == ("b*", "dal", 3) and test["gain"] > 5
    with (out / "results.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["name"], row["laal"]) for row in rows[1:3]] == [("'=a4", "4.0"), ("b_2", "2.0")]
    assert r"b\_2 & " in (out / "results.tex").read_text("utf-8")
    assert (out / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert "DAL (source words)" in (out / "curves.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--ours b*", "go together"), ("--ours b* --rivals c", "c matches none"), ("--at 3", "needs")],
)
def test_a_test_that_cannot_be_made_is_refused(arguments, flags, message):
    assert message in refusal(*arguments, flags)
