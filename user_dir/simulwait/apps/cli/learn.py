"""Teach a pretrained translator when to wait, from source text alone. Run it again to go on."""

import argparse
from pathlib import Path

from simulwait.apps.options import positive
from simulwait.models.pretrained import DEFAULT_UPDATES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", help="a Hugging Face name or folder (default: one that suits the languages)")
    add("--source-lang", metavar="LANG", help="such as en")
    add("--target-lang", metavar="LANG", help="such as de")
    add("--text", required=True, type=Path, metavar="FILE", help="some thousands of sentences")
    add("--out", required=True, type=Path, metavar="DIR", help="it then serves as --model")
    add(
        "--updates",
        type=positive,
        default=DEFAULT_UPDATES,
        metavar="N",
        help="how long to tune (default: %(default)s)",
    )
    add("--device", help="cpu, cuda, cuda:1, … (default: cuda if there is a GPU)")


def main(args: argparse.Namespace) -> None:
    import torch

    from simulwait.models.loading import find_device, require_pretrained

    require_pretrained()
    from simulwait.training.waiting.run import learn

    device = find_device(args.device or ("cuda" if torch.cuda.is_available() else "cpu"))
    languages = args.source_lang, args.target_lang
    learned = learn(args.model, *languages, args.text, args.out, args.updates, device)
    least, most = learned.lags[0][0], learned.lags[-1][0]
    print(f"{args.out} serves as --model, for --lag {max(1, least):.1f} to {most:.1f}")
