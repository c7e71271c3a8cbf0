"""Tells our own models from pretrained ones, by what the user has named."""

import os
import re
from pathlib import Path

import torch

from simulwait.core.errors import InputError, require_extra
from simulwait.core.model import Model
from simulwait.models.native.loading import SHIPPED, BaselineLoader, load_model
from simulwait.models.threads import thread_count


def require_pretrained() -> None:
    require_extra("pretrained", "a pretrained model", "transformers", "ctranslate2", "babel")


def find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} is not available: {error}".splitlines()[0]) from None


def is_pretrained(name: str | os.PathLike[str] | None, target_lang: str | None = None) -> bool:
    """A mistyped path is not sent to the hub, where it can be told from a model's name."""
    if name is None:
        return target_lang is not None
    path = Path(name)
    if path.exists():
        return (path / "config.json").is_file()
    if not isinstance(name, str) or path.suffix == ".pt":
        return False
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return target_lang is not None or not path.parent.is_dir()
    return target_lang is not None and bool(re.fullmatch(r"\w[\w.-]*", name))


def load_any(
    name: str | os.PathLike[str] | None,
    device: str,
    weights: str | None,
    source_lang: str | None,
    target_lang: str | None,
    glossary: str | os.PathLike[str] | None,
    baseline: BaselineLoader,
    threads: int | None = None,
) -> Model:
    """torch has one number of threads for the whole process. It is changed only if ``threads`` is
    given, or if a pretrained model runs on torch."""
    place = find_device(device)
    if threads is not None:
        torch.set_num_threads(thread_count(threads))
    if is_pretrained(name, target_lang):
        require_pretrained()
        from simulwait.models.pretrained.loading import load_pretrained

        text, terms = None if name is None else str(name), Path(glossary) if glossary else None
        return load_pretrained(text, place, weights, source_lang, target_lang, terms, threads)
    if glossary or weights == "fp16":
        raise InputError(
            f"{'--glossary' if glossary else '--weights fp16'} needs a pretrained model"
        )
    path = SHIPPED if name is None else Path(name)
    return load_model(path, place, weights or "fp32", source_lang, target_lang, baseline)
