import json
import os
import re
import shutil

from helpers import refusal, simulwait, write_lines
from pages import chromium, resize, texts
from simulwait.experiment.report.folder import read_system
from simulwait.experiment.report.names import label
from simulwait.experiment.report.results import Report, System
from simulwait.experiment.report.tables import _published, all_tables

SOURCES = ["a b c d", "</script><b>e f g"]
REFERENCES = ["w x y z", "p q r s"]


def simuleval_folder(folder, predictions, delays, **more):
    entries = [
        {
            "index": n,
            "source": source,
            "source_length": len(source.split()),
            "prediction": said,
            "delays": delays,
            **more,
        }
        for n, (source, said) in enumerate(zip(SOURCES, predictions, strict=True))
    ]
    return write_lines(folder / "instances.log", map(json.dumps, entries)).parent


def corpus_flags(folder, sources=SOURCES):
    return (
        "--source",
        write_lines(folder / "en", sources),
        "--reference",
        write_lines(folder / "ja", REFERENCES),
    )


def test_simuleval_folders_are_compared_and_their_text_stays_text(tmp_path):
    first = simuleval_folder(tmp_path / "<i>mine|$x$", REFERENCES, [1, 2, 3, 3])
    second = simuleval_folder(tmp_path / "theirs", ["w x y y", "p q r s"], [3, 3, 3, 3])
    simulwait("report", first, second, *corpus_flags(tmp_path), "--out", tmp_path / "out")
    results = json.loads((tmp_path / "out/results.json").read_text("utf-8"))
    assert [row["name"] for row in results["rows"]] == [first.name, "theirs"]
    assert results["rows"][0]["bleu"] == 100 and results["comparisons"][0]["bleu"] < 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert (
        "<i>mine" not in page
        and "<b>" not in page
        and not re.search(r'(src|href)="(?!data:)', page)
    )
    assert r"\<i\>mine\|" in (tmp_path / "out/report.md").read_text("utf-8")

    simulwait("report", tmp_path / "out", *corpus_flags(tmp_path), "--out", tmp_path / "again")
    assert (
        json.loads((tmp_path / "again/results.json").read_text("utf-8"))["rows"] == results["rows"]
    )


def test_the_page_explains_its_measure_and_fits_a_desktop_and_a_phone(tmp_path):
    names = "runs-of-a-model-with-a-long-name-at-a-low-lag", "theirs"
    folders = [simuleval_folder(tmp_path / name, REFERENCES, [1, 2, 3, 3]) for name in names]
    simulwait("report", *folders, *corpus_flags(tmp_path), "--x", "atd", "--out", tmp_path / "out")
    assert "ATD, the average token delay" in (tmp_path / "out/report.md").read_text("utf-8")
    edges = """return [...document.querySelectorAll(arguments[0])].map(cell =>
        cell.getBoundingClientRect().right - cell.closest('.scroll').getBoundingClientRect().right
    )"""
    with chromium(tmp_path, os.devnull) as page:
        page.get((tmp_path / "out/report.html").as_uri())
        resize(page, width=1280, mobile=False)
        assert max(page.execute_script(edges, "thead th")) <= 1
        resize(page, width=360)
        assert texts(page, "thead th")[1:3] == ["BLEU", "ATD"]
        assert page.execute_script(edges, "thead th")[2] <= 1


def test_a_logs_label_names_its_option_once():
    row = {"system": "mine.pt, lag", "option": "lag", "setting": 2.0}
    assert label(row) == "mine.pt, lag = 2"


def test_a_folder_of_another_test_set_is_refused(tmp_path):
    folder = simuleval_folder(tmp_path / "mine", REFERENCES, [1, 2, 3, 3])
    flags = corpus_flags(tmp_path, SOURCES[::-1])
    assert "sentence 1 is not that of the test set" in refusal(
        "report", folder, *flags, "--out", tmp_path / "out"
    )


def test_waits_and_repeats_are_left_out_where_they_would_count_every_read(tmp_path):
    pieces = {"piece_delays": [1, 2, 3, 3], "source_piece_count": 4, "waits": 4, "repeats": 1}
    log = simuleval_folder(tmp_path, REFERENCES, [1, 2, 3, 3], **pieces)
    systems = [
        read_system({"name": name, "system": name}, log, (SOURCES, REFERENCES), "none")
        for name in ("ctc_wait", "lattice", "a user's own")
    ]
    delays = next(table for table in all_tables(Report("", systems)) if table.title == "Delays")
    assert [line[-2:] for line in delays.body] == [["4.00", "1.00"], ["–", "–"], ["4.00", "1.00"]]


def test_a_results_folder_knows_its_test_set_and_keeps_its_figures_without_outputs(tmp_path):
    folders = [simuleval_folder(tmp_path / name, REFERENCES, [1, 2, 3, 3]) for name in "ab"]
    flags, out = corpus_flags(tmp_path), tmp_path / "out"
    simulwait("report", *folders, *flags, "--out", out)
    assert "chrF" in (out / "report.md").read_text("utf-8")
    shutil.rmtree(out / "outputs")
    simulwait("report", out, *flags, "--out", tmp_path / "again")
    for name in "results.json", "report.md", "delays.svg":
        assert (tmp_path / "again" / name).read_bytes() == (out / name).read_bytes()
    write_lines(tmp_path / "ja", REFERENCES[::-1])
    assert "other sources or references" in refusal("report", out, *flags, "--out", tmp_path / "no")


def test_a_users_own_report_is_not_written_over(tmp_path):
    folder, own = simuleval_folder(tmp_path / "a", REFERENCES, [1, 2, 3, 3]), tmp_path / "report.md"
    write_lines(own, ["mine"])
    assert "written over" in refusal("report", folder, *corpus_flags(tmp_path), "--out", tmp_path)
    assert own.read_text() == "mine\n"


def test_a_row_stands_beside_the_published_one_of_its_setting(tmp_path):
    log, row = (
        simuleval_folder(tmp_path, REFERENCES, [1, 2, 3, 3]),
        {"system": "waitk", "setting": 3},
    )
    system = read_system({"name": "old", **row}, log, (SOURCES, REFERENCES), "none")
    beside = all_tables(Report("", [system], published=[{**row, "bleu": 30}]))[1]
    assert [line[0] for line in beside.body] == ["wait-k, k = 3 (published)", "wait-k, k = 3"]


def test_ctc_wait_stands_beside_the_published_row_of_the_nearest_latency():
    def own(latency):
        facts = {
            "name": str(latency),
            "system": "ctc_wait",
            "setting": 4,
            "lag": 4,
            "variant": None,
        }
        return System(facts | {"latency_mean": latency}, None)

    theirs = [{"system": "ctc_wait", "latency_mean": latency} for latency in (4.3, 4.0, 1.0)]
    table = _published(Report("", [own(4.2), own(2.5), own(1.1)], published=theirs))
    assert [line[-1][:3] for line in table.body] == ["4.3", "4.2", "4.0", "1.0", "1.1"]
