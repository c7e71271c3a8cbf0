"""Teach a pretrained translator when to wait, or only measure it. Run it again to go on."""

import argparse
from pathlib import Path

from simulwait.cli.options import positive
from simulwait.pretrained import DEFAULT_UPDATES


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    add = parser.add_argument
    add("--model", help="a Hugging Face name or folder (default: one that suits the languages)")
    add("--source-lang", metavar="LANG", help="such as en")
    add("--target-lang", metavar="LANG", help="such as de")
    add("--text", required=True, type=Path, metavar="FILE", help="some thousands of sentences")
    add("--reference", type=Path, metavar="FILE", help="a translation of each line, to learn from")
    add("--prompt", type=Path, metavar="FILE", help="a template for what a chat model is asked")
    add("--out", required=True, type=Path, metavar="DIR", help="it then serves as --model")
    add(
        "--updates",
        type=_count,
        default=DEFAULT_UPDATES,
        metavar="N",
        help="how long to tune; 0 only measures the model (default: %(default)s)",
    )
    add("--lora", type=positive, metavar="RANK", help="tune adapters, which takes less memory")
    add("--device", help="cpu, cuda, cuda:1, … (default: cuda if there is a GPU)")


def main(args: argparse.Namespace) -> None:
    """Learns or measures the model, and says which lags were measured."""
    import torch

    from simulwait.translation.loading import find_device, require_pretrained

    require_pretrained()
    from simulwait.pretrained.learn.run import Options, learn

    device = find_device(args.device or ("cuda" if torch.cuda.is_available() else "cpu"))
    languages = args.source_lang, args.target_lang
    options = Options(args.reference, args.lora, args.prompt)
    profile = learn(args.model, *languages, args.text, args.out, args.updates, device, options)
    least, most = (max(1, profile.lags[n][0]) for n in (0, -1))
    measured = f"from {least:.1f} to {most:.1f}" if most - least >= 0.1 else f"only at {most:.1f}"
    print(f"{args.out} serves as --model; its lag was measured {measured} words")
