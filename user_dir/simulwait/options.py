"""The flags that the commands and the SimulEval agent share."""

import argparse
import runpy
from typing import TYPE_CHECKING, Any

import simulwait
from simulwait.errors import InputError

if TYPE_CHECKING:
    from simulwait.translator import Translator


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", help="a checkpoint or a bundle (default: the shipped English-Japanese model)")
    add(
        "--weights",
        choices=("fp32", "bf16", "int8"),
        default="fp32",
        help="bf16 and int8 stream faster, and may change a few words (default: fp32)",
    )


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    """SimulEval has a ``--device`` of its own."""
    add_model_arguments(parser)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:1, … (default: cpu)")


def load(args: argparse.Namespace) -> "Translator":
    return simulwait.load(args.model, device=vars(args).get("device", "cpu"), weights=args.weights)


def add_policy_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--waitk", type=int, metavar="K", help="impose wait-k, with K in pieces")
    add("--catch-up", action="store_true", help="with wait-k, write at the corpus's length ratio")
    add(
        "--lag",
        type=float,
        metavar="WORDS",
        help="how far the learned policy stays behind; inf is the full sentence (default: 3)",
    )
    add("--confidence", type=float, metavar="P", help="read while the best piece is less probable")
    add("--policy", metavar="FILE", help="a Python file to run, whose should_read is the policy")


def policy_options(args: argparse.Namespace) -> dict[str, Any]:
    options = {name: getattr(args, name) for name in ("waitk", "catch_up", "lag", "confidence")}
    if args.policy:
        try:
            defined = runpy.run_path(args.policy)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
        if "should_read" not in defined:
            raise InputError(f"{args.policy}: defines no function should_read")
        options["policy"] = defined["should_read"]
    return options
