"""The error that users can act on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class InputError(ValueError):
    """A file, flag or sentence cannot be used. The message names it and gives the cause."""


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """End the program with one message, and no traceback. Also a decorator."""
    try:
        yield
    except InputError as error:
        sys.exit(f"simulwait: error: {error}")


def check_format(version: object, known: int, what: object) -> None:
    """Refuse stored data that a later release wrote."""
    if not isinstance(version, int):
        raise InputError(f"{what}: has no format version, so simulwait did not write it")
    if version > known:
        raise InputError(
            f"{what}: has format {version}, and this simulwait reads up to {known}; "
            "upgrade simulwait"
        )


def require_extra(extra: str, what: str, *modules: str) -> None:
    """Refuses to go on unless the modules are installed. ``what`` needs them, from ``extra``."""
    for module in modules:
        if module not in sys.modules and find_spec(module) is None:
            way = f"pip install '.[{extra}]'"
            way = "python scripts/install_train.py" if extra == "train" else way
            raise InputError(
                f"{what} needs {module}, which comes with the extra [{extra}]: in simulwait's "
                f"folder, run {way}"
            )
