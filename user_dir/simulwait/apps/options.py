"""The flags that the commands and the SimulEval agent share."""

import argparse
from typing import TYPE_CHECKING, Any

import simulwait
from simulwait import policies

if TYPE_CHECKING:
    from simulwait.models.translator import Translator


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Those that say what to load, and how to decode with it."""
    add = parser.add_argument
    add("--model", help="a checkpoint or a bundle (default: the shipped English-Japanese model)")
    add(
        "--weights",
        choices=("fp32", "bf16", "int8"),
        default="fp32",
        help="bf16 and int8 stream faster, and may change a few words (default: fp32)",
    )
    add("--source-lang", metavar="LANG", help="whose rules end a sentence (default: the model's)")
    policies.add_arguments(parser)
    add("--beam", type=int, default=1, metavar="N", help="search N ways to go on (default: 1)")
    add("--no-split", action="store_true", help="take each line for one sentence, as in a corpus")


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    """SimulEval has a ``--device`` of its own."""
    add_model_arguments(parser)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:1, … (default: cpu)")


def load(args: argparse.Namespace) -> tuple["Translator", dict[str, Any]]:
    """The translator, and the keywords for its ``translate`` and ``stream``."""
    device = vars(args).get("device", "cpu")
    translator = simulwait.load(
        args.model, device=device, weights=args.weights, source_lang=args.source_lang
    )
    settings = {**policies.given(vars(args)), "beam": args.beam, "split": not args.no_split}
    translator.stream(**settings)  # refuses a wrong flag before any input is waited for
    return translator, settings
