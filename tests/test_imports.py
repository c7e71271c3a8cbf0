"""The direction of imports, and the hook that lets fairseq be imported at all."""

import ast
import sys

import pytest

from helpers import USER_DIR, run

CORE = ["backbones", "kernels", "policies", "losses", "decoding"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def python(code):
    run("python", "-", input=code)


@pytest.mark.parametrize("folder", CORE)
def test_the_core_imports_only_torch_and_itself(folder):
    own = [f"simulwait.{name}" for name in (*CORE, "errors", "symbols", "data.vocabulary")]
    for path in (USER_DIR / "simulwait" / folder).glob("*.py"):
        for name in imports_of(path):
            package = name.partition(".")[0]
            assert package in {"torch", *sys.stdlib_module_names} or name.startswith(tuple(own)), (
                path
            )


@pytest.mark.parametrize(("package", "home"), [("fairseq", "plugin"), ("simuleval", "agent.py")])
def test_one_place_imports(package, home):
    root = USER_DIR / "simulwait"
    users = {
        path.relative_to(root).parts[0]
        for path in root.rglob("*.py")
        if any(name.partition(".")[0] == package for name in imports_of(path))
    }
    assert users == {home}


def test_a_checkpoint_translates_without_fairseq(trained):
    code = f"""
import sys, simulwait
assert simulwait.load({str(trained("waitk"))!r}).translate(["he runs ."])[0].text
assert not {{"fairseq", "hydra", "simuleval"}} & set(sys.modules)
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
