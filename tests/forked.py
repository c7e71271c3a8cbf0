"""Runs fairseq's and SimulEval's programs in forks of a process that has done their slow imports.

tests/experiment/test_run.py starts both the usual way.
"""

import multiprocessing
import os
import resource
import runpy
import sys
import tempfile
from contextlib import contextmanager
from multiprocessing import forkserver
from pathlib import Path
from subprocess import CompletedProcess
from unittest.mock import patch

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["preloaded"])


def _as_main(argv, folder, largest_file):
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(folder / name, os.O_RDWR | os.O_CREAT), descriptor)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    multiprocessing.set_start_method(None, force=True)  # The program's workers start as usual.
    sys.argv = argv
    with open(0, encoding="utf-8", closefd=False) as sys.stdin:
        runpy.run_path(argv[0], run_name="__main__")


class Fork:
    def __init__(self, argv, folder, largest_file):
        self.argv, self.folder = argv, folder
        self.process = _FORKS.Process(target=_as_main, args=(argv, folder, largest_file))

    def read(self, name):
        return (self.folder / name).read_text("utf-8", errors="replace")

    def wait(self, timeout):
        self.process.join(timeout)
        outputs = map(self.read, ("stdout", "stderr"))
        return CompletedProcess(self.argv, self.process.exitcode, *outputs)


@contextmanager
def forked(argv, input="", largest_file=None):
    """The program is killed when the block ends."""
    path = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(path)):
        forkserver.ensure_running()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in ("stdin", input), ("stdout", ""), ("stderr", ""):
            Path(folder, name).write_text(text, "utf-8")
        fork = Fork(argv, Path(folder), largest_file)
        fork.process.start()
        try:
            yield fork
        finally:
            fork.process.kill()
            fork.process.join()
