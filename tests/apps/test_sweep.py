import json
import shlex
from pathlib import Path

import pytest

import simulwait as package
from families import say
from helpers import read_jsonl, refusal, simulwait, write_lines
from simulwait.cli import sweeping
from simulwait.core.words import Word
from simulwait.live.speech import RATE
from simulwait.translation.translator import Translator
from sounds import silence, write_wav

LINES = ["red cats see old dogs", "", "dogs", "old cats see today", "today red dogs see cats"]
POLICIES = {"--agree 2": {"agree": 2}, "--waitk 1 --beam 2": {"waitk": 1, "beam": 2}, "": {}}


def test_each_file_is_its_policys_own_and_finished_parts_are_kept(built, tmp_path, monkeypatch):
    model, source = built("marian")[0], write_lines(tmp_path / "test.en", LINES)
    files = {flags: tmp_path / f"out {n}.jsonl" for n, flags in enumerate(POLICIES)}
    each = [Path(f"--each={shlex.quote(str(file))} {flags}") for flags, file in files.items()]
    command = "sweep --model", model, "--input", source, "--work", tmp_path / "work", *each
    real, asked = Translator.sweep, []

    def stopping(self, texts, options):
        asked.append(list(texts))
        if len(asked) == 2:
            raise OSError("stopped")
        return real(self, texts, options)

    monkeypatch.setattr(sweeping, "_PART", 2)
    monkeypatch.setattr(Translator, "sweep", stopping)
    with pytest.raises(SystemExit):
        simulwait(*command)
    simulwait(*command)
    assert len(asked) == 4 and asked[1] == asked[2]
    for flags, options in POLICIES.items():
        traces = package.load(model).translate(LINES, split=False, **options)
        found = list(map(json.loads, files[flags].read_text("utf-8").splitlines()))
        about = package.load(model).describe(options)
        assert found == [trace.to_json(n) | about for n, trace in enumerate(traces)]
    write_lines(source, ["cats"])
    simulwait(*command)
    assert json.loads(files[""].read_text("utf-8"))["source"] == "cats"


def test_an_apostrophe_that_opens_a_quote_is_named(tmp_path):
    files = "--input", write_lines(tmp_path / "in", ["a"]), "--work", tmp_path / "work"
    assert "double quotes" in refusal("sweep", *files, "--each", tmp_path / "it's.jsonl")


class Reciting:
    """A recogniser that hears two sentences, with a word in each half second."""

    tentative, is_speaking = "", True

    def __init__(self):
        self.seconds, texts = (
            0,
            ["red", "cats", "see", "old", "dogs.", "Today", "old", "cats", "see", "dogs."],
        )
        self.words = [Word(text, n / 2, (n + 1) / 2) for n, text in enumerate(texts)]

    def push(self, samples):
        self.seconds += len(samples) / RATE
        count = sum(word.end + 0.2 <= self.seconds for word in self.words)
        said, self.words = self.words[:count], self.words[count:]
        return said

    def flush(self):
        return self.words


@pytest.fixture
def recognitions(monkeypatch):
    made = []

    def recogniser(*_, **__):
        made.append(Reciting())
        return made[-1]

    monkeypatch.setattr("simulwait.live.speech.recognisers.Recognisers.recogniser", recogniser)
    return made


def test_recordings_are_recognised_once_and_drawn_against_long_yaal(
    built, recognitions, tmp_path, capsys
):
    model, talks = built("marian")[0], [write_wav(tmp_path / f"{n}.wav", silence(6)) for n in "ab"]
    command = "sweep --model", model, "--work", tmp_path / "work", "--input", *talks
    logs = {k: tmp_path / f"wait{k}.jsonl" for k in (1, 2, 4)}
    each = [Path(f"--each={shlex.quote(str(log))} --waitk {k}") for k, log in logs.items()]
    simulwait(*command, *each[:2])
    simulwait(*command, *each)
    assert len(recognitions) == 2
    alone = tmp_path / "<i>alone.jsonl"
    simulwait("subtitle --waitk 4 --model", model, "--input", talks[1], "--log", alone)
    (expected,), (first, second) = read_jsonl(alone), read_jsonl(logs[4])
    assert (first["source"], len(second["delays"]) > 5) == ("a.wav", True)
    assert all(second[key] == expected[key] for key in expected if key != "elapsed")

    for key in "model", "policy", "beam", "checks":  # A log without these is named by its file.
        del expected[key]
    write_lines(alone, [json.dumps(expected | {"source": talk.name}) for talk in talks])
    times = [f"- {{wav: {n}.wav, offset: {t}, duration: 2.5}}" for n in "ab" for t in (0, 2.5)]
    references = [say([0, 1, 2, 3, 4], "de"), say([5, 3, 1, 2, 4], "de")] * 2
    files = "--segments", write_lines(tmp_path / "talks.yaml", times)
    files += "--reference", write_lines(tmp_path / "de", references)
    simulwait("report", *logs.values(), alone, *files, "--out", tmp_path / "report")
    rows = json.loads((tmp_path / "report/results.json").read_text("utf-8"))["rows"]
    assert [row["system"] for row in rows] == [f"{Path(model).name} --waitk"] * 3 + ["<i>alone"]
    assert rows[0]["long_yaal"] < rows[2]["long_yaal"] == rows[3]["long_yaal"]
    capsys.readouterr()
    simulwait("score --json --log", logs[2], *files)
    scores = json.loads(capsys.readouterr().out)
    for key in "bleu", "chrf", "long_yaal":
        assert rows[1][key] == pytest.approx(scores[key], abs=1e-3)
    assert "LongYAAL (seconds)" in (tmp_path / "report/curves.svg").read_text("utf-8")
    assert "<i>" not in (tmp_path / "report/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.wav", "a.srt"], "two talks are called a"),
        (["a.en", "b.en"], "one file of sentences"),
        (["a.wav", "missing.wav"], "missing.wav"),
    ],
)
def test_a_wrong_list_of_talks_is_refused_before_the_work(recognitions, tmp_path, names, message):
    paths = [tmp_path / name for name in names]
    for path in (path for path in paths if path.stem != "missing"):
        write_wav(path, silence(1))
    flags = "--work", tmp_path / "work", "--each", tmp_path / "out.jsonl"
    assert message in refusal("sweep --input", *paths, *flags) and not recognitions
