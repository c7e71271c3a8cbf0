"""From what the user has named to a model: one of our own, a pretrained one, or a served one."""

import os
import re
import sys
from pathlib import Path

import torch

from simulwait.core.errors import InputError, require_extra
from simulwait.core.model import Model
from simulwait.core.threads import thread_count
from simulwait.networks import bundle
from simulwait.networks.loading import (
    SHIPPED,
    BaselineLoader,
    load_model,
    other_pair,
    read_card,
)
from simulwait.pretrained import PROFILE, UNFINISHED, NoModel


def require_pretrained() -> None:
    """Refuses to go on without the extra that pretrained models need."""
    try:
        require_extra("pretrained", "a pretrained model", "transformers", "ctranslate2")
    except InputError as error:
        raise NoModel(error) from None


def find_device(name: str) -> torch.device:
    """The torch device of this name. One that this machine lacks is refused."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} is not available: {error}".splitlines()[0]) from None


def is_pretrained(name: str | os.PathLike[str] | None, target_lang: str | None = None) -> bool:
    """Whether the name can be that of a Hugging Face model. A mistyped path is not sent to the
    hub, as far as it can be told from a name."""
    if name is None:
        return target_lang is not None
    path = Path(name)
    if path.exists():
        return any((path / file).is_file() for file in ("config.json", PROFILE))
    if not isinstance(name, str) or path.suffix == ".pt":
        return False
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return target_lang is not None or not path.parent.is_dir()
    return target_lang is not None and bool(re.fullmatch(r"\w[\w.-]*", name))


def _hub_bundle(name: str) -> Path | None:
    """The downloaded folder, if the name is that of one of our bundles on the hub."""
    from simulwait.pretrained import download

    if Path(name).exists() or download.cached_folder(name, "config.json"):
        return None
    try:
        return download.download(name, bundle.SETTINGS, bundle.DATA_FILES)
    except download.NotOnHub:
        download.locate(name, "config.json")  # A wrong name is refused on a plain install too.
        return None


def load_any(
    name: str | os.PathLike[str] | None,
    device: str,
    weights: str | None,
    source_lang: str | None,
    target_lang: str | None,
    glossary: str | os.PathLike[str] | None,
    baseline: BaselineLoader,
    threads: int | None = None,
    model_name: str | None = None,
    prompt: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    bpe_codes: str | os.PathLike[str] | None = None,
) -> Model:
    """Loads the model that a name stands for.

    torch has one number of threads for the whole process. It is changed only if ``threads`` is
    given, or if a pretrained model runs on torch.
    """
    place, path = find_device(device), Path(name) if name is not None else SHIPPED
    pair = source_lang, target_lang
    files = glossary, prompt, data, bpe_codes
    terms, template, folder, codes = (Path(file) if file else None for file in files)
    if (data or bpe_codes) and (name is None or is_pretrained(name) or "://" in str(name)):
        raise InputError("--data and --bpe-codes need a fairseq checkpoint as --model")
    if threads is not None:
        torch.set_num_threads(thread_count(threads))
    if isinstance(name, str) and re.match("https?://", name, re.IGNORECASE):
        if weights:
            raise InputError("--weights does not apply to a model server")
        from simulwait.pretrained.server.model import load_server

        return load_server(name, model_name, *pair, terms, template)
    if model_name:
        raise InputError("--model-name needs a server's URL as --model")
    if prompt and name is None:
        raise InputError("--prompt needs a chat model or a server as --model")
    if (path / UNFINISHED).is_dir() and not (path / PROFILE).exists():
        raise InputError(f"{name}: `simulwait learn` has not finished it; run that again to go on")
    may_be_pretrained = is_pretrained(name, target_lang)
    if may_be_pretrained and name is not None and (downloaded := _hub_bundle(str(name))):
        path = downloaded
    elif may_be_pretrained:
        text = None if name is None else str(name)
        try:
            require_pretrained()
            from simulwait.pretrained.loading import load_pretrained

            return load_pretrained(text, place, weights, *pair, terms, threads, template)
        except NoModel as error:
            if name is not None or glossary or other_pair(read_card(SHIPPED), *pair):
                raise
            print(f"simulwait: translating with the shipped model ({error})", file=sys.stderr)
    flags = {"--glossary": glossary, "--prompt": prompt, "--weights fp16": weights == "fp16"}
    if flag := next(filter(flags.get, flags), None):
        raise InputError(f"{flag} needs a pretrained model")
    return load_model(path, place, weights or "fp32", *pair, baseline, folder, codes)
