"""Print the folder to give fairseq and SimulEval as --user-dir."""

import argparse

from simulwait.experiment import USER_DIR


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares nothing, because the command has no flags."""


def main(args: argparse.Namespace) -> None:
    """Prints the folder."""
    print(USER_DIR)
