"""Print the folder to give fairseq and SimulEval as --user-dir."""

import argparse
from pathlib import Path

USER_DIR = Path(__file__).parents[1] / "user_dir"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(args: argparse.Namespace) -> None:
    print(USER_DIR)
