"""Serve a page that captions what you say or type, and a WebSocket for programs."""

import argparse

from simulwait.cli import options, serving
from simulwait.live.speech import hearing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_program_arguments(parser)
    hearing.add_arguments(parser)
    serving.add_arguments(parser, connections=100)
    parser.add_argument(
        "--origin",
        action="append",
        default=[],
        metavar="URL",
        help="an address at which browsers reach the page, other than loopback; may be repeated",
    )


def main(args: argparse.Namespace) -> None:
    import asyncio

    import torch

    from simulwait.live.web.protocol import Service
    from simulwait.live.web.rounds import Rounds
    from simulwait.live.web.server import Server

    address = serving.address(args)
    # A step of our own models is too small to share out. The other engines have their own threads.
    torch.set_num_threads(1)
    translator, settings = options.load(args)
    recognisers = hearing.RecogniserOptions(args)
    if args.asr:  # A wrong name is refused now, and not when the first sound comes.
        recognisers.recogniser(translator.model.info.source_lang)
    service = Service(translator, settings, recognisers, Rounds())
    asyncio.run(Server(service, args.origin, args.max_connections).run(address))
