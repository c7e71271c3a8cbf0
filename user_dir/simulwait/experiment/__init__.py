"""``simulwait run``: a recipe becomes jobs, and finished jobs become results."""

from pathlib import Path

USER_DIR = Path(__file__).parents[1] / "user_dir"  # for the --user-dir of fairseq and SimulEval
