"""The flags that the commands and the SimulEval agent share."""

import argparse
from typing import TYPE_CHECKING, Any, NoReturn

import simulwait
from simulwait import policies
from simulwait.core.errors import InputError

if TYPE_CHECKING:
    from simulwait.translation.translator import Translator

# The keywords of ``simulwait.load``.
LOADING = "weights", "source_lang", "target_lang", "glossary", "threads", "model_name", "prompt"


class StrictParser(argparse.ArgumentParser):
    """For flags that come from a file or from another flag."""

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_loading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        help="a checkpoint, a bundle, a Hugging Face name or folder, or the URL of an "
        "OpenAI-compatible server (default: one that suits the two languages; without them, the "
        "shipped English-Japanese model)",
    )
    add("--model-name", metavar="NAME", help="the model to ask for, if the server has several")
    add("--prompt", metavar="FILE", help="a template for what a chat model is asked")
    add("--source-lang", metavar="LANG", help="such as en; its rules also end sentences")
    add("--target-lang", metavar="LANG", help="such as de, for a pretrained model")
    add("--glossary", metavar="TSV", help="terms that a pretrained model's output must use")
    add(
        "--weights",
        choices=("fp32", "bf16", "fp16", "int8"),
        help="fewer bits are faster, and may change a few words (default: fp32; for a pretrained "
        "model, int8 on a CPU and 16 bits on a GPU)",
    )
    add(
        "--threads",
        type=positive,
        metavar="N",
        help="CPU threads for each engine (default: OMP_NUM_THREADS, or one for each core)",
    )


def add_decoding_arguments(parser: argparse.ArgumentParser) -> None:
    policies.add_arguments(parser)
    help = "search N ways to go on (default: 1, or a bundle's own)"
    parser.add_argument("--beam", type=int, metavar="N", help=help)
    help = "do not check for lost letters, numbers and clauses; for comparing bare policies"
    parser.add_argument("--no-checks", action="store_true", help=help)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """SimulEval has a ``--device`` of its own."""
    add_loading_arguments(parser)
    add_decoding_arguments(parser)
    help = "take each line for one sentence, as in a corpus"
    parser.add_argument("--no-split", action="store_true", help=help)


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:1, … (default: cpu)")


def add_sample_rate_argument(parser: argparse.ArgumentParser) -> None:
    help = "of raw PCM, which is mono, 16-bit and little-endian (default: %(default)s)"
    parser.add_argument("--sample-rate", type=positive, default=16_000, metavar="HZ", help=help)


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_device_argument(parser)


def decoding(args: argparse.Namespace) -> dict[str, Any]:
    return {**policies.given(vars(args)), "beam": args.beam, "checks": not args.no_checks}


def load_translator(args: argparse.Namespace) -> "Translator":
    device = vars(args).get("device", "cpu")
    return simulwait.load(args.model, device=device, **{n: vars(args)[n] for n in LOADING})


def load(args: argparse.Namespace) -> tuple["Translator", dict[str, Any]]:
    """The translator, and the keywords for its ``translate`` and ``stream``."""
    translator, settings = load_translator(args), {**decoding(args), "split": not args.no_split}
    translator.stream(**settings)  # refuses a wrong flag before any input is waited for
    return translator, settings
