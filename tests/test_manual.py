"""The manual's links lead somewhere, and its commands and Python blocks run."""

import os
import re
import subprocess
import sys
import sysconfig

import pytest

from helpers import ROOT

PAGES = [*ROOT.glob("*.md"), ROOT / "user_dir/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(sh|python)\n(.*?)^```$")


def blocks(page, language):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [code for skipped, kind, code in found if kind == language and not skipped]


def run_page(page, folder):
    """A page's commands share one shell, and its Python blocks one interpreter."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    programs = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    for language, program in programs.items():
        if code := "\n".join(blocks(page, language)):
            done = subprocess.run(
                [*program, code],
                cwd=folder,
                env=os.environ | {"PATH": path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]


@pytest.fixture(scope="module")
def checkout(made_once):
    """A folder like the checkout after the quickstart's recipe and the tutorial."""

    def make(folder):
        for name in "user_dir", "examples", "scripts":
            (folder / name).symlink_to(ROOT / name)
        program = os.path.join(sysconfig.get_path("scripts"), "simulwait")  # noqa: PTH118
        quickstart = [program, "run", "examples/toy", "--out", "runs/toy"]
        subprocess.run(quickstart, cwd=folder, check=True, capture_output=True)
        run_page(ROOT / "docs/tutorial.md", folder)

    return made_once("manual", make)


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
