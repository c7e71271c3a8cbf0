"""Simultaneous translation: models that learn when to wait.

The public API is ``load``, what it returns, and ``InputError``. Submodules other than
``simulwait.agent`` are internal.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulwait.core.errors import InputError, require_extra

if TYPE_CHECKING:
    from os import PathLike

    from simulwait.core.model import Model
    from simulwait.models.translator import Translator

__all__ = ["InputError", "load"]


def load(
    path: str | PathLike[str] | None = None,
    *,
    device: str = "cpu",
    weights: str = "fp32",
    source_lang: str | None = None,
) -> Translator:
    """Load a checkpoint or a bundle for translation; by default, the English-Japanese model that
    comes with the package.

    ``weights`` is ``fp32``, or ``bf16`` or ``int8``, which stream faster and may change a few
    words. ``source_lang``, such as ``de``, says by whose rules sentences end, if not by those of
    the language that the model was trained on.
    """
    from simulwait.models.native.loading import SHIPPED, load_model
    from simulwait.models.translator import Translator

    place = SHIPPED if path is None else Path(path)
    return Translator(load_model(place, device, weights, source_lang, _load_baseline))


def _load_baseline(*arguments: Any) -> Model:
    require_extra("train", "one of fairseq's own models", "fairseq")
    from simulwait.training.plugin.baselines import load_baseline

    return load_baseline(*arguments)
