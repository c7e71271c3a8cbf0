"""The ``simulwait`` program. Each command imports what it needs only when it runs."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from simulwait.cli import (
    average,
    export,
    inspect,
    learn,
    prepare,
    report,
    room,
    run,
    score,
    serve,
    subtitle,
    sweep,
    translate,
    user_dir,
)
from simulwait.core.errors import InputError, exit_on_input_error

_COMMANDS = (
    prepare,
    translate,
    subtitle,
    serve,
    room,
    learn,
    sweep,
    score,
    average,
    export,
    run,
    report,
    inspect,
    user_dir,
)


@exit_on_input_error()
def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command that the arguments name."""
    parser = argparse.ArgumentParser(
        prog="simulwait", description="Simultaneous translation with fairseq and SimulEval."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        name, summary = module.__name__.rpartition(".")[2].replace("_", "-"), module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    args = parser.parse_args(argv)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="simulwait: warning: %(message)s", level=logging.WARNING)
    try:
        args.main(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise InputError(f"{place}{error.strerror or error}") from None
    except KeyboardInterrupt:
        sys.exit(130)
