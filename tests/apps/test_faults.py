"""Machines as users have them: a full disk, an ASCII locale, no MeCab. And real, long sentences."""

import resource
import shutil
import unicodedata

import pytest

from conftest import MODELS
from helpers import TRAINING, refusal, run, shared_data, simulwait, train, write_lines
from simulwait.text.reading import read_lines


def disk_full_at(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_full_disk_in_prepare_leaves_the_old_folder(toy, tmp_path):
    out = shutil.copytree(toy / "data", tmp_path / "data")
    splits = "--train", toy / "train", "--valid", toy / "valid", "--out", out
    done = run("simulwait", "prepare -s en -t ja", *splits, ok=False, **disk_full_at(100_000))
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert contents(out) == contents(toy / "data")


def test_a_full_disk_in_translate_leaves_the_old_output(trained, toy, tmp_path):
    out = write_lines(tmp_path / "out", ["an earlier translation"])
    files = trained("waitk"), "--input", toy / "train.en", "--output", out
    done = run("simulwait", "translate --model", *files, ok=False, **disk_full_at(2000))
    assert f"{out}: File too large" in done.stderr and "Traceback" not in done.stderr
    assert out.read_text() == "an earlier translation\n"
    assert contents(tmp_path).keys() == {"out", "out.part"}


def test_a_full_disk_in_average_leaves_the_old_output(trained, tmp_path):
    out = write_lines(tmp_path / "mean.pt", ["old"])
    files = trained("waitk"), "--out", out
    done = run("simulwait", "average", *files, ok=False, **disk_full_at(20_000))
    assert f"{out}: File too large" in done.stderr and "Traceback" not in done.stderr
    assert contents(tmp_path) == {"mean.pt": b"old\n"}


@pytest.mark.parametrize("share", [0, 0.001, 0.01, 0.1, 0.5, 0.9, 0.999])
def test_a_damaged_checkpoint_is_refused(trained, toy, tmp_path, share):
    content = bytearray(trained("waitk").read_bytes())
    start = int(share * len(content))
    content[start : start + 200] = bytes(range(200))
    (damaged := tmp_path / "damaged.pt").write_bytes(content)
    assert f"{damaged}: is " in refusal("translate --model", damaged, "--input", toy / "test.en")


def test_a_full_disk_in_export_leaves_no_bundle(trained, tmp_path):
    files = trained("waitk"), "--out", tmp_path / "bundle"
    done = run("simulwait", "export", *files, ok=False, **disk_full_at(20_000))
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert contents(tmp_path) == {}


def test_a_full_disk_in_training_leaves_the_old_checkpoints(trained, toy, tmp_path):
    before = contents(trained("waitk").parent)
    folder = shutil.copytree(trained("waitk").parent, tmp_path / "model")
    flags = TRAINING, MODELS["waitk"], "--max-epoch 99 --save-interval-updates 1"
    done = train(toy / "data", folder, *flags, ok=False, largest_file=100_000)
    assert "Saving checkpoint" in done.stdout
    assert {name: data for name, data in contents(folder).items() if ".tmp" not in name} == before


def test_a_messy_file_in_an_ascii_locale_translates_and_scores_as_a_clean_one(
    trained, toy, tmp_path, capsys
):
    messy = tmp_path / "保存 した"
    messy.mkdir()
    for name in "test.en", "test.ja":
        text = " \r\n".join(line.replace(" ", "\t\u3000", 1) for line in read_lines(toy / name))
        (messy / name).write_bytes(unicodedata.normalize("NFD", text).encode("utf-8-sig"))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def commands(folder, log):
        translate = "translate --format jsonl --model", trained("waitk")
        yield *translate, "--input", folder / "test.en", "--output", log
        yield "score --log", log, "--reference", folder / "test.ja"

    for parts in commands(toy, tmp_path / "log"):
        simulwait(*parts)
    printed = [run("simulwait", *p, env=ascii_only).stdout for p in commands(messy, messy / "log")]
    assert (messy / "log").read_bytes() == (tmp_path / "log").read_bytes()
    assert "".join(printed) == capsys.readouterr().out


def test_a_missing_mecab_is_named(tmp_path, monkeypatch):
    tokenizer = pytest.importorskip("sacrebleu.tokenizers.tokenizer_ja_mecab")
    monkeypatch.setattr(tokenizer, "MeCab", None)
    text = write_lines(tmp_path / "ja", ["彼は走る。"])
    message = refusal("score --tokenize ja-mecab --hypothesis", text, "--reference", text)
    assert "ja-mecab" in message and "[ja]" in message


def test_ntrex_translates_line_for_line(trained, tmp_path):
    source, out = shared_data("ntrex") / "test.en", tmp_path / "out"
    source = write_lines(tmp_path / "en", source.read_text("utf-8").splitlines()[::8])
    simulwait("translate --model", trained("ctc_wait"), "--input", source, "--output", out)
    assert out.read_bytes().count(b"\n") == len(source.read_bytes().splitlines())
