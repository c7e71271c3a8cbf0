"""The manual's links lead somewhere, and its commands and Python blocks run."""

import os
import re
import socket
import subprocess
import sysconfig
from functools import partial

import pytest

from helpers import ROOT, quick_jobs, run, run_quickly
from simulwait.experiment import corpus
from simulwait.experiment.toy import toy_corpus

PAGES = [*ROOT.glob("*.md"), ROOT / "user_dir/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(sh|python)\n(.*?)^```$")
PROGRAMS = "simulwait", "simuleval", "fairseq-train", "fairseq-generate", "fairseq-hydra-train"
HAND_OVER = r"""
hand_over() {
  cat >"$FOLDER/input"
  { printf '%s\0' "$@"; echo; } >&"$LINK"
  read -r <&"$LINK" && cat "$FOLDER/output"
}
"""


def blocks(page, language):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [code for skipped, kind, code in found if kind == language and not skipped]


def run_shell(code, folder):
    """bash runs the code, and hands each start of one of the ``PROGRAMS`` to ``run_quickly``."""
    functions = "".join(f'{name}() {{ hand_over {name} "$@"; }}\n' for name in PROGRAMS)
    ours, theirs = socket.socketpair()
    argv = ["bash", "-euo", "pipefail", "-c", HAND_OVER + functions + code]
    options = {"stdin": subprocess.DEVNULL, "pass_fds": [theirs.fileno()]}
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "LINK": str(theirs.fileno()), "FOLDER": str(folder)}
    with subprocess.Popen(argv, env=env, **options) as shell, ours, ours.makefile() as requests:
        theirs.close()
        for request in requests:
            typed = (folder / "input").read_text("utf-8")
            printed = run_quickly(*request.split("\0")[:-1], input=typed)
            (folder / "output").write_text(printed, "utf-8")
            ours.sendall(b"\n")
    assert shell.returncode == 0


def run_page(page, folder):
    """A page's commands share one shell, and its Python blocks one interpreter."""
    run_shell("\n".join(blocks(page, "sh")), folder)
    if code := "\n".join(blocks(page, "python")):
        run("python", "-", input=code)


@pytest.fixture
def checkout(made_once, monkeypatch):
    """A folder like the checkout after the quickstart's recipe and the tutorial. The toy corpus
    has a third of its sentences."""

    def make(folder):
        for name in "user_dir", "examples", "scripts":
            (folder / name).symlink_to(ROOT / name)
        monkeypatch.chdir(folder)
        run_shell("simulwait run examples/toy --out runs/toy", folder)
        run_page(ROOT / "docs/tutorial.md", folder)

    monkeypatch.setattr(corpus, "toy_corpus", partial(toy_corpus, train=1280))
    with quick_jobs():
        monkeypatch.chdir(folder := made_once("manual", make))
        yield folder


def test_the_tutorial_ends_in_a_curve_for_each_model(checkout):
    report = (checkout / "runs/mine/report/report.md").read_text("utf-8")
    assert "The gain in BLEU of ctc" in report
    assert (checkout / "runs/mine/report/curves.svg").read_text("utf-8").count("_best.pt") == 2


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name != "tutorial.md" and blocks(p, "sh") + blocks(p, "python")],
    ids=lambda page: page.name,
)
def test_a_pages_blocks_run(page, checkout):
    run_page(page, checkout)


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)$", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert not broken
