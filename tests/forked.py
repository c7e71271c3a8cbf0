"""Runs fairseq's programs in forks of a process that has done their slow imports already."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["fairseq_cli.train", "torch._dynamo"])


def _as_main(argv, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = argv
    runpy.run_path(argv[0], run_name="__main__")


def run_forked(argv, timeout):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = _FORKS.Process(target=_as_main, args=(argv, outputs))
        process.start()
        try:
            process.join(timeout)
        finally:
            process.kill()
            process.join()
        return CompletedProcess(argv, process.exitcode, *(p.read_text("utf-8") for p in outputs))
