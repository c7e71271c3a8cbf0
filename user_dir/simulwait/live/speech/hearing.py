"""The flags for sound, and the recogniser that they name."""

import argparse

from simulwait.live.speech import DEFAULT_CHUNK
from simulwait.live.speech.options import MODULES, Recognisers, require_speech

__all__ = ["MODULES", "RecogniserOptions", "add_arguments", "require_speech"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--asr",
        metavar="WHISPER",
        help="a Hugging Face name, or a folder (default: openai/whisper-base; on a GPU, "
        "openai/whisper-large-v3-turbo)",
    )
    parser.add_argument(
        "--chunk",
        type=float,
        default=DEFAULT_CHUNK,
        metavar="SECONDS",
        help="of sound, from one recognition to the next (default: %(default)s)",
    )


class RecogniserOptions(Recognisers):
    """The recognisers that the flags name."""

    def __init__(self, args: argparse.Namespace) -> None:
        names = "asr", "chunk", "device", "threads", "glossary"
        super().__init__(**{name: vars(args)[name] for name in names if name in args})
