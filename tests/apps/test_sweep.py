import json
import shlex
from pathlib import Path

import pytest

import simulwait as package
from helpers import refusal, simulwait, write_lines
from simulwait.apps.cli import sweep
from simulwait.models.translator import Translator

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

    monkeypatch.setattr(sweep, "_PART", 2)
    monkeypatch.setattr(Translator, "sweep", stopping)
    with pytest.raises(SystemExit):
        simulwait(*command)
    simulwait(*command)
    assert len(asked) == 4 and asked[1] == asked[2]
    for flags, options in POLICIES.items():
        traces = package.load(model).translate(LINES, split=False, **options)
        found = list(map(json.loads, files[flags].read_text("utf-8").splitlines()))
        assert found == [trace.to_json(n) for n, trace in enumerate(traces)]
    write_lines(source, ["cats"])
    simulwait(*command)
    assert json.loads(files[""].read_text("utf-8"))["source"] == "cats"


def test_an_apostrophe_that_opens_a_quote_is_named(tmp_path):
    files = "--input", write_lines(tmp_path / "in", ["a"]), "--work", tmp_path / "work"
    assert "double quotes" in refusal("sweep", *files, "--each", tmp_path / "it's.jsonl")
