"""Draw one sentence under CTC-wait: where the model would wait, and the path that it took."""

import argparse
from pathlib import Path

import simulwait
from simulwait.core.errors import InputError
from simulwait.text.files import check_output, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait inspect`."""
    add = parser.add_argument
    add("--model", required=True, help="a checkpoint or a bundle of --criterion ctc_wait")
    add("--source", required=True, metavar="TEXT", help="one sentence")
    add("--reference", metavar="TEXT", help="also draw the posterior over this translation's paths")
    add("--lag", type=float, metavar="WORDS", help="default: the lag that it was trained for")
    add("--out", required=True, type=Path, metavar="FILE", help="the .svg to write")


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait inspect`."""
    from simulwait.experiment.report.lattices import lattice_picture

    if args.out.suffix.lower() != ".svg":
        raise InputError(f"{args.out}: the picture is an SVG, so its name must end in .svg")
    check_output(args.out, args.model)
    inspection = simulwait.load(args.model).inspect(args.source, args.reference, lag=args.lag)
    write_text(args.out, lattice_picture(inspection).decode())
