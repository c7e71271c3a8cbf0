"""A whole recipe, through the real fairseq-train and simuleval."""

import json

import pytest

from helpers import CTC, TINY, TRAINING, simulwait, write_lines

RECIPE = f"""
corpus: {{source: en, target: ja}}
prepare: --subwords bpe --vocab-size 125
tokenize: none
train: {TINY} {TRAINING} --max-epoch 2 --max-update 50
models:
  ctc: {{train: {CTC} --delay-penalty 0.02}}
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
    assert not any(source in path.read_text("utf-8") for path in published)
