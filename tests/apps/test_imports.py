"""What a plain install can do, and the hook that lets fairseq be imported at all."""

import sys

import pytest

from helpers import refusal, run


def python(code):
    run("python", "-", input=code)


@pytest.mark.parametrize("words", ["prepare -s a -t b --train c --valid d", "run recipe.yaml"])
def test_a_command_that_lacks_its_extra_names_it(monkeypatch, tmp_path, words):
    monkeypatch.delitem(sys.modules, "fairseq", raising=False)
    monkeypatch.setattr("simulwait.core.errors.find_spec", lambda name: None)
    assert "python scripts/install_train.py" in refusal(words, "--out", tmp_path)


def test_a_checkpoint_translates_without_fairseq(trained):
    code = f"""
import sys, simulwait
assert simulwait.load({str(trained("waitk"))!r}).translate(["he runs ."])[0].text
assert not {{"fairseq", "hydra", "simuleval"}} & set(sys.modules)
"""
    python(code)


def test_training_and_the_commands_need_no_other_extra():
    code = """
import sys
sys.modules.update(dict.fromkeys(["ctranslate2", "transformers", "av", "faster_whisper"]))
import simulwait.user_dir, simulwait.agent, simulwait.cli, simulwait.live.web.server
import simulwait.experiment.collect, simulwait.scoring.talks
"""
    python(code)


def test_the_start_up_hook_sleeps_and_then_spares_other_classes():
    code = """
import dataclasses, sys
before = dataclasses._process_class
import json, decimal
assert dataclasses._process_class is before and "torch" not in sys.modules
import hydra.conf
Inner = dataclasses.make_dataclass("Inner", [])
try:
    dataclasses.make_dataclass("Outer", [("inner", Inner, Inner())])
except ValueError:
    pass
else:
    assert sys.version_info < (3, 11)
"""
    python(code)
