"""Checkpoints from the real fairseq-train, under the real simuleval and under `translate`."""

import csv
import io
import json
import pickle
import shutil

import pytest
import torch

import simulwait as package
from conftest import MODELS
from helpers import USER_DIR, read_jsonl, refusal, simuleval, simulwait, write_lines
from simulwait.text.reading import read_lines

ODD_SOURCES = ["runs", "he runs", "☃ Zürich <wait> </s> runs .", "he runs . ♪ she swims he runs"]


def translate_to_log(model, source, log, *flags):
    simulwait("translate --format jsonl --model", model, "--input", source, "--output", log, *flags)
    return read_jsonl(log)


@pytest.mark.parametrize(
    ("system", "flags", "unit"),
    [
        *((system, "", "word") for system in MODELS if system != "multipath"),
        ("full", "--waitk 2 --catch-up", "char"),
        ("ctc_wait", "--lag 3 --beam 2", "word"),
        ("multipath", "--hold 2", "word"),
        ("multipath", "--confidence 0.5 --no-split", "word"),
    ],
)
def test_simuleval_gets_the_batched_words_delays_and_scores(
    trained, toy, tmp_path, capsys, system, flags, unit
):
    model = tmp_path / "moved model.pt"
    state = torch.load(trained(system), weights_only=False)
    state["cfg"]["task"]["data"] = str(tmp_path / "gone")
    state["task_state"]["simulwait"]["target_unit"] = unit
    torch.save(state, model)
    sources = [*(toy / "test.en").read_text().splitlines()[:12], *ODD_SOURCES]
    references = (toy / "test.ja").read_text(encoding="utf-8").splitlines()[:16]
    if unit == "char":
        references = [line.replace(" ", "") for line in references]
    source, target = write_lines(tmp_path / "en", sources), write_lines(tmp_path / "ja", references)
    tokenize = "char" if unit == "char" else "none"
    scoring = (
        f"--quality-metrics BLEU RIBES --sacrebleu-tokenizer {tokenize} --eval-latency-unit {unit}"
    )
    simuleval(model, source, target, tmp_path / "out", flags, scoring, "--user-dir", USER_DIR)

    ours = translate_to_log(model, source, tmp_path / "log", flags)
    assert any(entry["prediction"] for entry in ours)
    for mine, theirs in zip(ours, read_jsonl(tmp_path / "out/instances.log"), strict=True):
        for key in "index", "source", "prediction", "delays", "source_length", "prediction_length":
            assert mine[key] == theirs[key]
        assert "▁" not in mine["prediction"] and "</s>" not in mine["prediction"]
    simulwait(f"score --json --tokenize {tokenize} --log", tmp_path / "log", "--reference", target)
    scores = json.loads(capsys.readouterr().out)
    (theirs,) = csv.DictReader(
        (tmp_path / "out/scores.tsv").read_text().splitlines(), delimiter="\t"
    )
    for name in "BLEU", "RIBES", "LAAL", "AL", "AP", "DAL":
        assert scores[name.lower()] == pytest.approx(float(theirs[name]), abs=6e-4)


def test_simuleval_counts_text_without_spaces_in_characters_by_default(trained, tmp_path):
    source = write_lines(tmp_path / "zh", ["我喜欢狗。她买鞋。", "he runs 了"])
    traces = package.load(trained("waitk")).translate(read_lines(source), unit="char")
    target = write_lines(tmp_path / "ja", [trace.prediction for trace in traces])
    simuleval(trained("waitk"), source, target, tmp_path)
    theirs = [(e["source_length"], e["delays"]) for e in read_jsonl(tmp_path / "instances.log")]
    assert theirs == [(9, traces[0].delays), (3, traces[1].delays)]
    assert (tmp_path / "scores.tsv").read_text().splitlines()[1].startswith("100.0")


def test_simuleval_passes_an_empty_line_and_warns_of_a_byte_order_mark(trained, tmp_path):
    source = write_lines(tmp_path / "en", ["\ufeffhe runs .", "", "she swims ."])
    target = write_lines(tmp_path / "ja", ["\ufeff彼 は 走る 。", "空", "彼女 は 泳ぐ 。"])
    # With an env it is not forked: a fork inherits fairseq's logging, which goes to stdout.
    done = simuleval(trained("ctc_wait"), source, target, tmp_path / "out", env={"PYTHONUTF8": "1"})
    assert "byte-order mark" in done.stderr
    ours = translate_to_log(trained("ctc_wait"), source, tmp_path / "log")
    theirs = read_jsonl(tmp_path / "out/instances.log")
    assert [(e["prediction"], e["delays"]) for e in theirs] == [
        (e["prediction"], e["delays"]) for e in ours
    ]
    assert ours[1]["prediction"] == ""


def test_simuleval_ends_with_a_message_for_a_flag_that_makes_no_sense(trained, toy, tmp_path):
    files = toy / "test.en", toy / "test.ja", tmp_path
    done = simuleval(trained("ctc_wait_rollout"), *files, "--waitk 3", ok=False)
    assert "decides by itself" in done.stderr and "Traceback" not in done.stderr


def test_translate_answers_standard_input_line_for_line(trained, monkeypatch, capsys):
    lines = ["he runs .", "", "she\x0cbuys\u2028books\x85."]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(lines).encode())))
    simulwait("translate --model", trained("waitk"))
    traces = package.load(trained("waitk")).translate(["he runs .", "", "she buys books ."])
    assert capsys.readouterr().out == "".join(f"{trace.text}\n" for trace in traces)


@pytest.mark.parametrize(
    ("line", "message"), [("a " * 2001, "2000 words"), ("a" * 1001, "1000 char")]
)
def test_a_line_past_a_limit_is_refused_before_any_work(tmp_path, line, message):
    source = write_lines(tmp_path / "en", ["he runs .", line])
    found = refusal("translate --no-split --model not-loaded-yet --input", source)
    assert f"{source}:2: " in found and message in found


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_what_is_no_checkpoint_of_ours_is_refused_and_runs_nothing(trained, tmp_path):
    shutil.copy(trained("full"), tmp_path / "short")
    with (tmp_path / "short").open("r+b") as file:
        file.truncate(20_000)
    torch.save({"model": {}}, tmp_path / "foreign")
    torch.save({"model": Payload(tmp_path / "ran")}, tmp_path / "code")
    (tmp_path / "pickle").write_bytes(pickle.dumps(Payload(tmp_path / "ran")))
    state = torch.load(trained("full"), weights_only=False)
    state["task_state"]["simulwait"]["format"] += 1
    torch.save(state, tmp_path / "newer")
    causes = {
        "short": "cut short",
        "foreign": "not a checkpoint of fairseq-train",
        "code": "not loaded",
        "pickle": "not a checkpoint",
        "newer": "upgrade",
        "missing": "no such file",
    }
    source = write_lines(tmp_path / "en", ["he runs ."])
    for name, cause in causes.items():
        message = refusal("translate --model", tmp_path / name, "--input", source)
        assert str(tmp_path / name) in message and cause in message
    assert not (tmp_path / "ran").exists()
