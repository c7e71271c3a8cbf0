"""The checks' default for each kind of model, and the settings that a log records."""

import json

import pytest

from helpers import read_jsonl, simulwait, write_lines


@pytest.fixture
def numbered(tmp_path):
    """No toy model can write this number, so only a check can keep it."""
    return "--input", write_lines(tmp_path / "source", ["he buys 4711 shoes ."])


@pytest.mark.parametrize(
    ("kind", "flag", "checks"),
    [
        ("checkpoint", "", False),
        ("checkpoint", "--checks", True),
        ("bundle", "", True),
        ("bundle", "--no-checks", False),
    ],
)
def test_only_a_checkpoint_is_decoded_without_checks_and_the_log_says_which(
    trained, live_model, numbered, tmp_path, kind, flag, checks
):
    model = "--model", trained("lattice") if kind == "checkpoint" else live_model
    simulwait("translate --format jsonl", flag, *model, *numbered, "--output", tmp_path / "log")
    each = "--work", tmp_path / "work", "--each", tmp_path / "swept"
    simulwait("sweep", flag, *model, *numbered, *each)
    (line,) = read_jsonl(tmp_path / "log")
    assert (line["checks"], "4711" in line["prediction"]) == (checks, checks)
    assert (line["policy"], line["beam"]) == ({"lag": "3.0"}, 1)
    assert read_jsonl(tmp_path / "swept") == [line]


def test_a_report_joins_one_models_logs_and_marks_the_checks(trained, toy, tmp_path):
    rows = {
        "k1": "--waitk 1",
        "k3": "--waitk 3",
        "checked": "--waitk 3 --checks",
        "hold": "--hold 1",
    }
    for name, flags in rows.items():
        files = "--input", toy / "test.en", "--output", tmp_path / name
        simulwait("translate --format jsonl --model", trained("lattice"), flags, *files)
    test_set = "--source", toy / "test.en", "--reference", toy / "test.ja"
    simulwait("report", *(tmp_path / name for name in rows), *test_set, "--out", tmp_path / "out")
    k1, k3, checked, hold = json.loads((tmp_path / "out/results.json").read_text("utf-8"))["rows"]
    assert k1["system"] == k3["system"] != hold["system"] and checked["checks"]
    picture = (tmp_path / "out/curves.svg").read_text("utf-8")
    assert picture.count("checkpoint_best.pt") == 3 and "waitk, with checks" in picture
    assert "with checks" in (tmp_path / "out/report.md").read_text("utf-8")
