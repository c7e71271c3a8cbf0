"""A whole recipe, through the real fairseq-train and simuleval."""

import json

import pytest

from helpers import CTC, TINY, TRAINING, quick_jobs, simulwait, write_lines
from simulwait.scoring.logs import log_lines
from simulwait.text.manifest import read_manifest

RECIPE = f"""
corpus: {{source: en, target: ja}}
prepare: --subwords bpe --vocab-size 125
tokenize: none
train: {TINY} {TRAINING} --max-epoch 2 --max-update 50
models:
  ctc: {{train: {CTC} --delay-penalty 0.02}}
"""
DISTILLED = f"""
corpus: {{source: en, target: ja, hold_out: 12}}
prepare: --subwords bpe --vocab-size 125
train: {TINY} {TRAINING} --arch lstm_uni
models:
  teacher: {{train: --max-update 20}}
  student: {{train: --max-update 5, start_from: teacher, distill_from: teacher, seeds: [1, 2]}}
"""


def test_a_recipe_runs_once_and_its_published_row_is_reused(toy, tmp_path, capsys):
    recipe = write_lines(tmp_path / "my 実験/recipe.yaml", [RECIPE])

    def run(out, *flags):
        simulwait("run", recipe, "--device cpu --data-dir", toy, "--out", tmp_path / out, *flags)
        results = json.loads((tmp_path / out / "results.json").read_text("utf-8"))
        return capsys.readouterr().out, results["rows"]

    printed, (row,) = run("first 回", "--publish")
    assert "\nfairseq-train " in printed and "\nsimuleval " in printed
    assert (row["system"], row["setting"], row["epochs"]) == ("ctc_wait", 0.02, 1.25)
    assert row["simuleval"]["differing_sentences"] == 0 and row["bleu"] > 0
    for metric in "bleu", "ribes", "laal", "al", "ap", "dal":
        assert row[metric] == pytest.approx(row["simuleval"][metric], abs=1e-3)

    simulwait("run", recipe, "--dry-run --data-dir", toy, "--out", tmp_path / "first 回")
    assert all(line.startswith("#") for line in capsys.readouterr().out.splitlines())
    for again, rows in run("first 回"), run("elsewhere", "--publish"):
        assert "fairseq-train" not in again and rows == [row]
    source = (toy / "test.en").read_text("utf-8").splitlines()[0]
    published = [path for path in recipe.parent.rglob("*") if path.is_file()]
    assert not any(source in line for path in published for line in log_lines(path))
    assert (recipe.parent / "outputs/ctc.jsonl.xz") in published

    # With the corpus alone, each figure is computed again from the outputs.
    results = recipe.with_name("results.json")
    results.write_text(results.read_text("utf-8").replace(str(row["bleu"]), "99.9"), "utf-8")
    simulwait("report", recipe.parent, "--data-dir", toy, "--out", tmp_path / "checked")
    (checked,) = json.loads((tmp_path / "checked/results.json").read_text("utf-8"))["rows"]
    assert checked | {"simuleval": row["simuleval"]} == row


@quick_jobs()
def test_students_of_two_seeds_learn_from_one_teacher_on_a_held_out_test_set(toy, tmp_path):
    recipe, out = write_lines(tmp_path / "recipe.yaml", [DISTILLED]), tmp_path / "out"
    simulwait("run", recipe, "--only student --device cpu --jobs 1 --data-dir", toy, "--out", out)
    rows = json.loads((out / "results.json").read_text("utf-8"))["rows"]
    facts = [(r["name"], r["seed"], r["teacher"], r["updates"], r["sentences"]) for r in rows]
    assert facts == [(f"student-seed{seed}", seed, "teacher", 25, 12) for seed in (1, 2)]
    sizes = [read_manifest(out / name)["pairs"]["train"] for name in ("data", "data-teacher")]
    assert sizes[0] == 1280 - 12 and 1.9 * sizes[0] < sizes[1] <= 2 * sizes[0]
