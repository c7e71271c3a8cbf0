"""Print the folder to give fairseq and SimulEval as --user-dir."""

import argparse

from simulwait.experiment import USER_DIR


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(args: argparse.Namespace) -> None:
    print(USER_DIR)
