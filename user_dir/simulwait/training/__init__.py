"""Prepared data, losses, and in ``plugin`` all that imports fairseq."""

from pathlib import Path

USER_DIR = Path(__file__).parents[1] / "user_dir"
