"""Serve a page that captions what you say or type, and a WebSocket for programs."""

import argparse

from simulwait.apps import hearing, options
from simulwait.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_program_arguments(parser)
    hearing.add_arguments(parser)
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, default=8000, help="0 takes any that is free (default: 8000)")
    add(
        "--origin",
        action="append",
        default=[],
        metavar="URL",
        help="an address at which browsers reach the page, other than loopback; may be repeated",
    )
    add("--max-connections", type=int, default=100, help="a page takes one (default: 100)")


def main(args: argparse.Namespace) -> None:
    import asyncio

    import torch

    from simulwait.apps.web.protocol import Service
    from simulwait.apps.web.rounds import Rounds
    from simulwait.apps.web.server import Server

    if not 0 <= args.port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")
    if args.max_connections < 1:
        raise InputError(f"--max-connections must be at least 1, not {args.max_connections}")
    # A step of our own models is too small to share out. The other engines have their own threads.
    torch.set_num_threads(1)
    translator, settings = options.load(args)
    recognisers = hearing.RecogniserOptions(args)
    if args.asr:  # A wrong name is refused now, and not when the first sound comes.
        recognisers.recogniser(translator.model.info.source_lang)
    service = Service(translator, settings, recognisers, Rounds())
    server = Server(service, args.origin, args.max_connections)
    asyncio.run(server.run(args.host, args.port))
