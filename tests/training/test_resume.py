"""A run that is killed and resumed, in one process or in two, ends where an unbroken one does."""

import shutil
import time

import pytest
import torch

from conftest import MODELS
from forked import forked
from helpers import (
    CTC,
    TINY,
    TRAINING,
    command,
    logged,
    simulwait,
    train,
    training_arguments,
    write_lines,
)
from simulwait.text.reading import read_lines

FLAGS = f"{TINY} {CTC} --target-latency 2 --batch-size 8"
FLAGS += " --optimizer fused_adam --lr-scheduler decay_on_rise"


@pytest.fixture
def data(toy, tmp_path):
    """Eight batches. The validation targets are wrong, so that their loss rises."""
    for language in "en", "ja":
        lines = read_lines(toy / f"train.{language}")[:64]
        write_lines(tmp_path / f"train.{language}", lines)
        write_lines(
            tmp_path / f"valid.{language}", [" ".join(line.split()[::-1]) for line in lines[:8]]
        )
    splits = "--train", tmp_path / "train", "--valid", tmp_path / "valid"
    simulwait("prepare -s en -t ja --subwords bpe", *splits, "--out", tmp_path / "data")
    return tmp_path / "data"


def last(folder):
    return torch.load(folder / "checkpoint_last.pt", weights_only=False)


def updates(folder):
    return last(folder)["optimizer_history"][-1]["num_updates"]


def test_a_killed_run_resumes_to_the_same_weights_and_rate(data, tmp_path):
    flags = FLAGS, "--lr 0.02 --dropout 0.3 --max-epoch 8 --save-interval-updates 5"
    flags += ("--keep-interval-updates 1 --log-interval 1",)
    whole = logged(train(data, tmp_path / "whole", *flags).stdout, "train")
    assert float(whole[-1]["train_lr"]) < 0.02

    arguments = training_arguments(data, tmp_path / "broken", "--cpu", *flags)
    with forked(command("fairseq-train", *arguments)) as job:
        while job.process.is_alive() and '"num_updates": "36"' not in job.read("stdout"):
            time.sleep(0.01)
    assert 35 <= updates(tmp_path / "broken") < 64
    resumed = logged(train(data, tmp_path / "broken", *flags).stdout, "train")
    assert resumed[-1]["train_lr"] == whole[-1]["train_lr"]
    ends = (last(tmp_path / name)["model"] for name in ("whole", "broken"))
    torch.testing.assert_close(*ends, atol=0, rtol=0)


def test_two_gloo_processes_stop_resume_and_match_update_freq_2(data, tmp_path):
    flags = FLAGS, "--lr 0.003 --dropout 0 --validate-interval 3"
    train(data, tmp_path / "one", *flags, "--update-freq 2 --max-update 24")
    for stop in 21, 24:
        together = (
            f"--cpu --max-update {stop} --distributed-world-size 2 --distributed-backend gloo "
            "--ddp-backend legacy_ddp --distributed-no-spawn --distributed-init-method",
            (tmp_path / f"meeting-{stop}").as_uri(),
        )
        arguments = training_arguments(data, tmp_path / "two", *flags, *together)
        first, second = (
            forked(command("fairseq-train", *arguments, f"--distributed-rank {rank}"))
            for rank in (0, 1)
        )
        with first as one, second as other:
            for done in one.wait(200), other.wait(200):
                assert done.returncode == 0, done.stderr
        assert updates(tmp_path / "two") == stop
    ends = (last(tmp_path / name)["model"] for name in ("one", "two"))
    torch.testing.assert_close(*ends, atol=1e-5, rtol=0)


@pytest.mark.parametrize("flag", ["--finetune-from-model", "--restore-file"])
def test_another_dictionary_of_the_same_size_is_refused(trained, toy, tmp_path, flag):
    data = shutil.copytree(toy / "data", tmp_path / "data")
    write_lines(data / "dict.ja.txt", read_lines(data / "dict.ja.txt")[::-1])
    done = train(data, tmp_path, TRAINING, MODELS["waitk"], flag, trained("waitk"), ok=False)
    assert "--vocabulary" in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


def test_a_corpus_prepared_with_a_models_vocabulary_trains_it_on(trained, toy, tmp_path):
    splits = "--train", toy / "test", "--valid", toy / "valid", "--vocabulary", trained("waitk")
    simulwait("prepare -s en -t ja", *splits, "--out", tmp_path / "data")
    flags = MODELS["waitk"], "--lr 1e-6 --max-epoch 1 --finetune-from-model", trained("waitk")
    (valid,) = logged(train(tmp_path / "data", tmp_path, TRAINING, *flags).stdout, "valid")
    before = torch.load(trained("waitk"), weights_only=False)["extra_state"]["val_loss"]
    assert float(valid["valid_loss"]) == pytest.approx(before, abs=0.01)


def test_a_checkpoint_that_is_cut_short_is_named_in_the_last_line(trained, toy, tmp_path):
    (tmp_path / "checkpoint_last.pt").write_bytes(trained("waitk").read_bytes()[:20_000])
    done = train(toy / "data", tmp_path, TRAINING, MODELS["waitk"], ok=False)
    assert "checkpoint_last.pt: is not a checkpoint, or is cut" in done.stderr.splitlines()[-1]
