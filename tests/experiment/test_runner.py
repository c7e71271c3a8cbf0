"""Jobs side by side, with small Python programs as their commands."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock, Timeout

from simulwait.experiment.job import Job
from simulwait.experiment.progress import Progress
from simulwait.experiment.runner import make_slots, run_jobs


def job(folder, code="", settings="1", **options):
    """It adds a mark to the file ``ran``, and then runs ``code``."""
    program = f"open({str(folder / 'ran')!r}, 'a').write('x')\n{code}"
    return Job(
        folder.name, folder, lambda device: [[sys.executable, "-c", program]], settings, **options
    )


def run(*jobs):
    return run_jobs(list(jobs), make_slots("cpu", 2, 1))


def test_a_failed_job_loses_only_those_that_need_it_and_alone_runs_again(tmp_path, capsys):
    bad, other = job(tmp_path / "bad", "exit('no luck')"), job(tmp_path / "other")
    dependent = job(tmp_path / "dependent", needs=[bad])
    assert run(bad, dependent, other) == [bad, dependent]
    assert "no luck" in capsys.readouterr().out
    assert run(job(tmp_path / "bad"), other) == []
    assert [(tmp_path / name / "ran").read_text() for name in ("bad", "other")] == ["xx", "x"]


def test_jobs_run_side_by_side(tmp_path):
    def meeting(name, other):
        seen = f"os.path.exists({str(tmp_path / other / 'ran')!r})"
        return job(
            tmp_path / name,
            f"import os, time\nassert any({seen} or time.sleep(.1) for _ in range(300))",
        )

    assert run(meeting("a", "b"), meeting("b", "a")) == []


def test_more_epochs_go_on_and_other_settings_move_the_old_work_aside(tmp_path):
    run(job(tmp_path / "model", epochs=1))
    run(job(tmp_path / "model", epochs=2))
    run(job(tmp_path / "model", epochs=2, settings="2"))
    assert (tmp_path / "model.replaced-1/ran").read_text() == "xx"
    assert (tmp_path / "model/ran").read_text() == "x"


def test_a_job_that_an_earlier_release_finished_is_not_done_again(tmp_path):
    run(job(tmp_path / "row"))
    stamp = tmp_path / "row/job.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"revision": 2}))
    run(job(tmp_path / "row"))
    assert (tmp_path / "row/ran").read_text() == "x"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_the_runner(tmp_path, stop):
    lock = tmp_path / "held"
    child = (
        f"import filelock, time\nwith filelock.FileLock({str(lock)!r}):"
        " print('held', flush=True); time.sleep(100)"
    )
    program = (
        "import pathlib, signal, test_runner as t\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"t.run(t.job(pathlib.Path({str(tmp_path / 'job')!r}), {child!r}))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment) as runner:
        log = tmp_path / "job/job.log"
        while runner.poll() is None and not (log.exists() and "held" in log.read_text()):
            time.sleep(0.1)
        with pytest.raises(Timeout):
            FileLock(lock).acquire(blocking=False)
        runner.send_signal(stop)
    with FileLock(lock, timeout=30):
        assert not job(tmp_path / "job").is_done()


@pytest.mark.parametrize(
    ("updates", "ending"),
    [
        (0, "epoch 1.5 of 4, 25 min left | in all about 1 h 25 min left"),
        (9000, "epoch 1.5 of 4, 25 min left | in all about 1 h 25 min left"),
        (200, "epoch 1.5 of 2, 5 min left | in all about 1 h 05 min left"),
    ],
)
def test_progress_tells_the_time_left_from_fairseqs_log(tmp_path, monkeypatch, updates, ending):
    training, queued = job(tmp_path, epochs=4, updates=updates), job(tmp_path / "next", epochs=6)
    progress = Progress(total=2, slots=1)
    for now, position in (0, "001:     50 / 100"), (600, "002:     50 / 100"):
        training.log.write_text(f"| train_inner | epoch {position} loss=3")
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        line = progress.line([training], [queued])
    assert line.endswith(ending)
