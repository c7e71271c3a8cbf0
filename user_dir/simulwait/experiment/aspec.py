"""Reads ASPEC-JE as it is distributed."""

import re
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.text.reading import read_lines

_DATE = re.compile(r"［[0-9０-９.．]+］$")  # the WAT shared task strips it too


def read_aspec(path: Path) -> dict[str, list[str]]:
    """Lines are ``[score |||] document ||| number ||| Japanese ||| English``."""
    sides: dict[str, list[str]] = {"ja": [], "en": []}
    for number, line in enumerate(read_lines(path), 1):
        if not line:
            continue
        fields = [field.strip() for field in line.split("|||")]
        if len(fields) not in (4, 5):
            raise InputError(f"{path}:{number}: has {len(fields)} fields, and ASPEC has 4 or 5")
        sides["ja"].append(_DATE.sub("", fields[-2]).strip())
        sides["en"].append(fields[-1])
    return sides
