"""Serve a page that captions what you say or type, and a WebSocket for programs."""

import argparse

from simulwait.cli import options
from simulwait.live.talk.assembly import assemble


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_program_arguments(parser)
    options.add_recogniser_arguments(parser)
    options.add_server_arguments(parser, connections=100)
    parser.add_argument(
        "--origin",
        action="append",
        default=[],
        metavar="URL",
        help="where browsers reach the page, if by a name or through a proxy; may be repeated",
    )


def main(args: argparse.Namespace) -> None:
    """Runs the server until it is stopped."""
    import asyncio

    import torch

    from simulwait.live.web.protocol import Service
    from simulwait.live.web.server import Server

    address = options.address(args)
    # A step of our own models is too small to share out. The other engines have their own threads.
    torch.set_num_threads(1)
    talk = options.single_talk(args, "live")
    if args.asr:  # A wrong name is refused now, and not when the first sound comes.
        assemble(talk)
    service = Service(talk)
    asyncio.run(Server(service, args.origin, args.max_connections).run(address))
