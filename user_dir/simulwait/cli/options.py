"""The flags that the commands and the SimulEval agent share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import simulwait
from simulwait import policies
from simulwait.core.errors import InputError
from simulwait.live.speech import DEFAULT_CHUNK
from simulwait.live.speech.recognisers import Recognisers
from simulwait.live.talk.assembly import Arrival, Output, SoundOptions, StreamOptions, TalkOptions

if TYPE_CHECKING:
    from simulwait.live.web.site import Address
    from simulwait.translation.translator import Translator

# The keywords of ``simulwait.load``.
LOADING = (
    "weights",
    "source_lang",
    "target_lang",
    "glossary",
    "threads",
    "model_name",
    "prompt",
    "data",
    "bpe_codes",
)


class StrictParser(argparse.ArgumentParser):
    """A parser that raises ``InputError``, for flags from a file or from another flag."""

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def positive(text: str) -> int:
    """The type of a flag that takes a positive whole number."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_loading_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags that choose and load a model."""
    add = parser.add_argument
    add(
        "--model",
        help="a checkpoint, a bundle, a Hugging Face name or folder, or the URL of an "
        "OpenAI-compatible server (default: one that suits the two languages; without them, the "
        "shipped English-Japanese model)",
    )
    add("--model-name", metavar="NAME", help="the model to ask for, if the server has several")
    add("--prompt", metavar="FILE", help="a template for what a chat model is asked")
    add("--data", metavar="DIR", help="a stock fairseq checkpoint's data folder, if it has moved")
    add("--bpe-codes", metavar="FILE", help="for a checkpoint that has no subwords of its own")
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
    """Declares the flags of the policy, the search and the checks."""
    policies.add_flags(parser.add_argument)
    help = "search N ways to go on (default: 1, or a bundle's own)"
    parser.add_argument("--beam", type=int, metavar="N", help=help)
    add_checks_argument(parser)


def add_checks_argument(parser: argparse.ArgumentParser) -> None:
    """Declares ``--checks`` and ``--no-checks``."""
    help = "check for lost letters, numbers and clauses (default: yes, except for a checkpoint)"
    parser.add_argument("--checks", action=argparse.BooleanOptionalAction, help=help)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares all of a translator's flags but ``--device``, which SimulEval has itself."""
    add_loading_arguments(parser)
    add_decoding_arguments(parser)
    help = "take each line for one sentence, as in a corpus"
    parser.add_argument("--no-split", action="store_true", help=help)


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    """Declares ``--device``."""
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:1, … (default: cpu)")


def add_sample_rate_argument(parser: argparse.ArgumentParser) -> None:
    """Declares ``--sample-rate``."""
    help = "of raw PCM, which is mono, 16-bit and little-endian (default: %(default)s)"
    parser.add_argument("--sample-rate", type=positive, default=16_000, metavar="HZ", help=help)


def add_recogniser_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags that choose a recogniser."""
    parser.add_argument(
        "--asr",
        metavar="MODEL",
        help="a Whisper or a Parakeet, as a Hugging Face name or a folder (default: the best one "
        "for the language and the device)",
    )
    parser.add_argument(
        "--chunk",
        type=float,
        default=DEFAULT_CHUNK,
        metavar="SECONDS",
        help="of sound, from one recognition to the next (default: %(default)s)",
    )
    help = "show a pretrained translator only the words that the recogniser has committed"
    parser.add_argument("--no-read-ahead", action="store_true", help=help)


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares all of a translator's flags."""
    add_model_arguments(parser)
    add_device_argument(parser)


def decoding(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of ``Translator.stream`` that the decoding flags stand for."""
    return {**policies.given(vars(args)), "beam": args.beam, "checks": args.checks}


def stream_options(args: argparse.Namespace) -> StreamOptions:
    """The options that the decoding flags, ``--no-split`` and ``--no-read-ahead`` stand for."""
    ahead = not vars(args).get("no_read_ahead")
    return StreamOptions.from_keywords(**decoding(args), split=not args.no_split, read_ahead=ahead)


def load_translator(args: argparse.Namespace, **instead: Any) -> "Translator":
    """The translator that the flags name. ``instead`` replaces keywords of ``simulwait.load``."""
    keywords = {name: vars(args)[name] for name in LOADING} | instead
    return simulwait.load(args.model, device=vars(args).get("device", "cpu"), **keywords)


def load_output(args: argparse.Namespace, **instead: Any) -> Output:
    """The same as a talk's output. A wrong flag is refused here, before any input is waited for."""
    translator = load_translator(args, **instead)
    translator.stream(**stream_options(args).keywords())
    return Output.of(translator)


def recognisers(args: argparse.Namespace, threads: int | None = None) -> Recognisers:
    """The recognisers that the flags name. ``threads`` replaces ``--threads``."""
    device = vars(args).get("device", "cpu")
    return Recognisers(args.asr, args.chunk, device, threads or args.threads)


def sound_options(args: argparse.Namespace, named: Recognisers, arrival: Arrival) -> SoundOptions:
    """How a talk hears with these recognisers, and with the terms of ``--glossary``."""
    glossary = Path(args.glossary) if args.glossary else None
    return SoundOptions(named.recogniser, arrival, glossary=glossary)


def single_talk(args: argparse.Namespace, arrival: Arrival | None) -> TalkOptions:
    """The options of a talk with one translator. Without an ``arrival`` of sound, it takes text."""
    sound = sound_options(args, recognisers(args), arrival) if arrival else None
    return TalkOptions([load_output(args)], stream_options(args), sound)


def add_server_arguments(parser: argparse.ArgumentParser, connections: int) -> None:
    """Declares where a server listens. ``connections`` is the default of its limit."""
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, default=8000, help="0 takes any that is free (default: 8000)")
    add(
        "--certificate",
        type=Path,
        metavar="PEM",
        help="serve HTTPS, which a microphone needs on any other machine",
    )
    add("--certificate-key", type=Path, metavar="PEM", help="its private key, if in another file")
    add(
        "--max-connections",
        type=int,
        default=connections,
        metavar="N",
        help="a page takes one (default: %(default)s)",
    )


def address(args: argparse.Namespace) -> "Address":
    """The address that the flags name, with its certificate loaded."""
    from simulwait.live.web.site import Address, load_certificate

    if not 0 <= args.port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")
    if args.max_connections < 1:
        raise InputError(f"--max-connections must be at least 1, not {args.max_connections}")
    if args.certificate_key and not args.certificate:
        raise InputError("--certificate-key needs --certificate")
    tls = args.certificate and load_certificate(args.certificate, args.certificate_key)
    return Address(args.host, args.port, tls)
