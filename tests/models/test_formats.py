"""What a release stored opens in every later one.

``stored/format-1.tar.xz`` is the output of ``simulwait run`` on the recipe inside it, with the toy
corpus. ``stored/multipath-1.tar.xz`` has a multipath checkpoint, its bundle and what they wrote.
``stored/format-2.tar.xz`` has a CTC-wait checkpoint, its bundle, a folder of ``simulwait learn``
and what they wrote, all by 0.2. ``stored/format-3.tar.xz`` has the same of CTC-wait by 0.3, with
its data folder.

Never make them again: a new format gets an archive of its own.
"""

import json
import re
import shutil

import pytest

from helpers import CTC, ROOT, TINY, USER_DIR, logged, read_jsonl, refusal, run, simulwait, train
from simulwait.experiment.recipe import read_recipe
from simulwait.networks.checkpoint import criterion_state, read_checkpoint


@pytest.fixture
def stored(tmp_path):
    for archive in (ROOT / "tests/stored").glob("*-1.tar.xz"):
        shutil.unpack_archive(archive, tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def report_arguments(stored, out):
    source, reference = stored / "corpus/test.en", stored / "corpus/test.ja"
    return "report", stored, "--source", source, "--reference", reference, "--out", out


@pytest.mark.parametrize("name", ["wait2", "ctc", "mma"])
def test_a_stored_checkpoint_writes_what_it_wrote(stored, name, tmp_path):
    model = stored / "models" / name / "checkpoint_last.pt"
    files = "--input", stored / "corpus/test.en", "--output", tmp_path / "log"
    simulwait("translate --no-checks --format jsonl --model", model, *files)
    now, then = (
        [(entry["prediction"], entry["delays"]) for entry in read_jsonl(log)]
        for log in (tmp_path / "log", stored / "outputs" / f"{name}.jsonl")
    )
    assert len(set(map(str, then))) > 1
    for (text, delays), (old_text, old_delays) in zip(now, then, strict=True):
        if (
            len(set(old_text.split()[-16:])) <= 2 < len(old_delays) / 8
        ):  # it ran on to the length limit, and now loses its loop
            assert len(delays) < 15 and text.split()[:2] == old_text.split()[:2]
        else:
            assert (text, delays) == (old_text, old_delays)


@pytest.mark.parametrize("name", ["checkpoint.pt", "bundle"])
def test_a_stored_multipath_model_writes_what_it_wrote(stored, name, tmp_path):
    folder = stored / "multipath"
    files = "--input", folder / "typed.en", "--output", tmp_path / "log"
    simulwait("translate --no-checks --format jsonl --lag 2 --model", folder / name, *files)
    for now, then in zip(
        *map(read_jsonl, [tmp_path / "log", folder / f"{name}.jsonl"]), strict=True
    ):
        assert now.items() >= then.items()


@pytest.mark.parametrize(
    ("model", "source", "log", "flags"),
    [
        ("ctc/checkpoint_last.pt", "test.en", "ctc.jsonl", ""),
        ("bundle", "test.en", "ctc.jsonl", ""),
        ("learned", "mono.en", "learned.jsonl", "--weights fp32 --lag 2"),
    ],
)
def test_a_model_of_format_2_writes_what_it_wrote(model, source, log, flags, tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/format-2.tar.xz", tmp_path, filter="data")
    files = "--model", tmp_path / model, "--input", tmp_path / source, "--output", tmp_path / "now"
    simulwait("translate --no-split --no-checks --format jsonl", flags, *files)
    now, then = (
        [(entry["prediction"], entry["delays"]) for entry in read_jsonl(tmp_path / name)]
        for name in ("now", log)
    )
    assert now == then


@pytest.mark.parametrize("model", ["ctc/checkpoint_last.pt", "bundle"])
@pytest.mark.parametrize(("log", "flags"), [("own.jsonl", ""), ("lag.jsonl", "--lag 4.5")])
def test_a_model_of_0_3_writes_what_it_wrote(model, log, flags, tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/format-3.tar.xz", tmp_path, filter="data")
    files = (
        "--model",
        tmp_path / model,
        "--input",
        tmp_path / "test.en",
        "--output",
        tmp_path / "now",
    )
    simulwait("translate --no-split --no-checks --format jsonl", flags, *files)
    for now, then in zip(read_jsonl(tmp_path / "now"), read_jsonl(tmp_path / log), strict=True):
        assert now.items() >= then.items()


def test_a_checkpoint_of_format_3_validates_and_resumes_with_its_target_and_alpha(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/format-3.tar.xz", tmp_path, filter="data")
    data, model = tmp_path / "data", tmp_path / "ctc/checkpoint_last.pt"
    old = read_checkpoint(model)[1]
    alpha, loss = old["task_state"]["simulwait"]["delay_penalty"], old["extra_state"]["val_loss"]
    stock = data, "--user-dir", USER_DIR, "--task simul_translation --cpu --log-format json --path"
    validated = run("fairseq-validate", *stock, model, "--batch-size 32 --num-workers 0").stdout
    assert float(logged(validated, "valid")[-1]["valid_loss"]) == pytest.approx(loss, abs=0.002)
    size = TINY.replace("32", "16")
    train(
        data, model.parent, CTC, size, "--optimizer adam --lr 2e-2 --batch-size 32 --max-update 161"
    )
    new = read_checkpoint(model)[1]
    state = criterion_state(new["task_state"])
    assert (state["target_lag"], state["delay_penalty"]) == (4, alpha)
    assert [entry["num_updates"] for entry in new["optimizer_history"]] == [160, 161]


def test_stored_data_and_a_stored_checkpoint_train_on(stored):
    folder, flags = stored / "models/ctc", read_recipe(stored).models["ctc"].flags
    before = read_checkpoint(folder / "checkpoint_last.pt")[1]["extra_state"]["val_loss"]
    assert "ctc_wait_rollout" in train(stored / "data", folder, *flags, ok=False).stderr
    more = "--max-epoch 3 --criterion ctc_wait_rollout"
    (epoch,) = logged(train(stored / "data", folder, *flags, more).stdout, "valid")
    assert epoch["epoch"] == 3 and float(epoch["valid_loss"]) < before


def test_stored_results_give_the_same_rows(stored, tmp_path):
    simulwait(*report_arguments(stored, tmp_path / "out"))
    now, then = (
        json.loads((folder / "results.json").read_text("utf-8"))["rows"]
        for folder in (tmp_path / "out", stored)
    )
    # Their latency counted the reads after a translation's end too, so it is computed afresh.
    assert [row["latency_mean"] for row in now if row["system"] == "waitk"] == [2]
    for new, old in zip(now, then, strict=True):
        lasting = [key for key in old if not re.match("latency_|.*_signature", key)]
        assert [new[key] for key in lasting] == [old[key] for key in lasting]


def test_stored_results_are_not_scored_against_other_references(stored, tmp_path):
    references = stored / "corpus/test.ja"
    references.write_text("".join(references.read_text("utf-8").splitlines(True)[::-1]), "utf-8")
    assert "other sources or references" in refusal(*report_arguments(stored, tmp_path / "out"))


def test_newer_results_and_data_are_refused(stored, tmp_path):
    for name in "results.json", "data/simulwait.json":
        (stored / name).write_text('{"format": 1000}')
    assert "upgrade" in refusal(*report_arguments(stored, tmp_path / "out"))
    flags = read_recipe(stored).models["ctc"].flags
    assert "upgrade" in train(stored / "data", tmp_path / "model", *flags, ok=False).stderr
