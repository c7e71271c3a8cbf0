"""Write a checkpoint as a bundle, which loads without fairseq and without pickle."""

import argparse
from pathlib import Path

from simulwait.cli.options import positive
from simulwait.core.errors import InputError
from simulwait.text.normalisation import RULES


def _rules(text: str) -> list[str]:
    if not set(rules := text.split(",")) <= set(RULES):
        raise argparse.ArgumentTypeError(f"the rules are {', '.join(RULES)}, not {text!r}")
    return rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait export`."""
    add = parser.add_argument
    add("checkpoint", type=Path, help="a checkpoint trained with --task simul_translation")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to make")
    add("--half", action="store_true", help="store 16-bit weights, which may change a few words")
    add(
        "--normalise",
        type=_rules,
        default=[],
        metavar="RULES",
        help=f"to turn typed words into the corpus's spelling: any of {','.join(RULES)}",
    )
    add("--join", action="store_true", help="show people Japanese or Chinese without spaces")
    add("--beam", type=positive, default=1, metavar="N", help="its default beam (default: 1)")
    help = "from 0 to 5; a beam prefers longer translations as it rises (default: 1)"
    add("--lenpen", type=float, default=1.0, metavar="X", help=help)
    add("--note", default="", help="text for the model card, such as the corpus's credit")
    help = "for the model card: a licence's identifier on the Hugging Face hub, such as cc-by-4.0"
    add("--license", type=str.lower, metavar="ID", help=help)


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait export`."""
    from simulwait.networks.bundle import write_bundle
    from simulwait.networks.checkpoint import build_model, read_checkpoint

    card, state = read_checkpoint(args.checkpoint)
    if not card.size:
        raise InputError(
            f"{args.checkpoint}: fairseq's own models need fairseq, and have no bundle"
        )
    if args.beam > 1 and card.system == "ctc_wait_rollout":
        raise InputError("--beam does not apply to this model: it follows one path of its own")
    if not 0 <= args.lenpen <= 5:
        raise InputError(f"--lenpen must be from 0 to 5, not {args.lenpen:g}")
    card.length_penalty = args.lenpen
    card.source.rules, card.join, card.beam = args.normalise, args.join, args.beam
    model = build_model(card, state, args.checkpoint)
    write_bundle(card, model.half() if args.half else model, args.out, args.note, args.license)
