"""Checks a command line of ``fairseq-train`` without running it."""

from typing import NoReturn

from fairseq import options

from simulwait.core.errors import InputError


def check_training_arguments(words: list[str]) -> None:
    def refuse(message: str) -> NoReturn:
        raise InputError(message.partition(" (choose from")[0])

    parser = options.get_training_parser()
    parser.error = refuse
    options.parse_args_and_arch(parser, ["DATA", "--task", "simul_translation", *words])
