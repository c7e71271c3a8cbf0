"""Simultaneous translation: models that learn when to wait.

The public API is ``load``, what it returns, and ``InputError``. Submodules other than
``simulwait.agent`` are internal.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from simulwait.errors import InputError

if TYPE_CHECKING:
    from os import PathLike

    from simulwait.translator import Translator

__all__ = ["InputError", "load"]


def load(
    path: str | PathLike[str] | None = None, *, device: str = "cpu", weights: str = "fp32"
) -> Translator:
    """Load a checkpoint or a bundle for translation; by default, the English-Japanese model that
    comes with the package.

    ``weights`` is ``fp32``, or ``bf16`` or ``int8``, which stream faster and may change a few
    words.
    """
    from simulwait.loading import SHIPPED, load_translator

    return load_translator(SHIPPED if path is None else Path(path), device, weights)
