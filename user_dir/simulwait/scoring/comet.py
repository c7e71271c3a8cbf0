"""COMET (Rei et al. 2022), by its makers' package and model.

The package needs an older transformers than our pretrained models do. So it runs in a process of
its own, which may be another environment's Python.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from simulwait.core.errors import InputError

MODEL = "Unbabel/wmt22-comet-da"
_VARIABLE = "SIMULWAIT_COMET_PYTHON"
# Its own command, comet-score, uses fp16 even on a CPU. The guard is for its data loader's workers.
_PROGRAM = """
import json, pathlib, sys
if __name__ == "__main__":
    import comet, torch
    file = pathlib.Path(sys.argv[2])
    model = comet.load_from_checkpoint(comet.download_model(sys.argv[1]))
    result = model.predict(json.loads(file.read_text()), gpus=int(torch.cuda.is_available()))
    file.write_text(str(float(result.system_score)))
"""


def comet(sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """From 0 to 100."""
    python = os.environ.get(_VARIABLE) or sys.executable
    rows = zip(sources, hypotheses, references, strict=True)
    samples = [dict(zip(("src", "mt", "ref"), row, strict=True)) for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        program, file = Path(folder, "run_comet.py"), Path(folder, "samples.json")
        program.write_text(_PROGRAM)
        file.write_text(json.dumps(samples))
        try:
            done = subprocess.run(
                [python, program, MODEL, file], capture_output=True, text=True, errors="replace"
            )
        except OSError as error:
            raise InputError(f"{_VARIABLE}={python}: {error.strerror}") from None
        if done.returncode == 0:
            return 100 * float(file.read_text())
    cause = (done.stderr.strip() or f"it ended with status {done.returncode}").splitlines()[-1]
    if "No module named" in cause:  # It imports pkg_resources, which setuptools has dropped.
        raise InputError(
            f"--comet: {python}: {cause}; in an environment of its own, pip install unbabel-comet "
            f"'setuptools<81', and set {_VARIABLE} to that environment's python"
        )
    if cause.startswith("KeyError") and MODEL in cause:  # what it makes of any failed download
        raise InputError(f"{MODEL}: cannot be downloaded from Hugging Face")
    raise InputError(f"COMET failed: {cause}")
