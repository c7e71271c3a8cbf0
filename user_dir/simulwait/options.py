"""The flags that ``simulwait translate`` and the SimulEval agent share."""

import argparse
from typing import Any


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", required=True, help="a checkpoint trained with --task simul_translation")
    add("--waitk", type=int, metavar="K", help="impose wait-k, with K in pieces")
    add("--catch-up", action="store_true", help="with wait-k, write at the corpus's length ratio")
    add(
        "--weights",
        choices=("fp32", "bf16", "int8"),
        default="fp32",
        help="bf16 and int8 stream faster, and may change a few words (default: fp32)",
    )


def policy_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"waitk": args.waitk, "catch_up": args.catch_up}
