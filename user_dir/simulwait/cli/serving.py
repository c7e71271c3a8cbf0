"""The flags that say where `serve` and `room` listen."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from simulwait.core.errors import InputError

if TYPE_CHECKING:
    from simulwait.live.web.site import Address


def add_arguments(parser: argparse.ArgumentParser, connections: int) -> None:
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
    from simulwait.live.web.site import Address, load_certificate

    if not 0 <= args.port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")
    if args.max_connections < 1:
        raise InputError(f"--max-connections must be at least 1, not {args.max_connections}")
    if args.certificate_key and not args.certificate:
        raise InputError("--certificate-key needs --certificate")
    tls = args.certificate and load_certificate(args.certificate, args.certificate_key)
    return Address(args.host, args.port, tls)
