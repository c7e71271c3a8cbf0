"""A bundle: a model as a folder of plain files, which loads without fairseq and without pickle."""

import json
import tempfile
from pathlib import Path
from typing import Any

import safetensors.torch
import yaml
from safetensors import SafetensorError
from torch import nn

from simulwait.core.errors import InputError
from simulwait.networks.card import Card
from simulwait.text.files import read_versioned
from simulwait.text.normalisation import RULES
from simulwait.text.vocabulary import Vocabulary

FORMAT = 3
SETTINGS, _WEIGHTS = "bundle.json", "weights.safetensors"
_SIDES = "source", "target"
DATA_FILES = [_WEIGHTS, *(f"{side}.spm" for side in _SIDES)]


def write_bundle(
    card: Card, model: nn.Module, folder: Path, note: str = "", licence: str | None = None
) -> None:
    """The folder is written elsewhere and then renamed, so it is never half written."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder}: exists already; name a new folder")
    settings = vars(card) | {side: getattr(card, side).symbols for side in _SIDES}
    settings["subwords"] = [side for side in _SIDES if getattr(card, side).subwords]
    settings["normalisation"] = card.source.rules
    settings["unspaced_source"] = card.source.is_unspaced
    settings["tagger"] = card.tagger and card.tagger.to_json()
    files = {
        SETTINGS: json.dumps({"format": FORMAT, **settings}, ensure_ascii=False).encode(),
        _WEIGHTS: safetensors.torch.save(dict(model.named_parameters())),
        "README.md": (_metadata(card, licence) + _model_card(card, model, note)).encode(),
        **{f"{side}.spm": getattr(card, side).subwords for side in settings["subwords"]},
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as drafts:
        draft = Path(drafts, "bundle")
        draft.mkdir()
        try:
            for name, content in files.items():
                (draft / name).write_bytes(content)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}") from None
        draft.replace(folder)


def _metadata(card: Card, licence: str | None) -> str:
    """The head of a model card on the Hugging Face hub. It takes languages as ISO 639 codes only,
    so a corpus's own name for a side, such as src, is left out."""
    from simulwait.text.languages import stated

    sides = filter(None, map(stated, (card.source_lang, card.target_lang)))
    fields = {
        "language": list(dict.fromkeys(language.code for language in sides)),
        "license": licence,
        "library_name": "simulwait",
        "pipeline_tag": "translation",
        "tags": ["simultaneous-translation"],
    }
    given = {name: value for name, value in fields.items() if value}
    return f"---\n{yaml.safe_dump(given, sort_keys=False)}---\n\n"


def _model_card(card: Card, model: nn.Module, note: str) -> str:
    weights = list(model.parameters())
    facts = {
        "System": card.system
        + (f", k = {card.waitk}" if card.waitk else "")
        + ", at the free pace" * (card.pace == "free"),
        "Backbone": card.backbone,
        "Parameters": f"{sum(p.numel() for p in weights):,}, stored as {weights[0].dtype}",
        "Types": f"{len(card.source):,} in the source, {len(card.target):,} in the target",
        "Source normalisation": ", ".join(card.source.rules) or "none",
        "Target unit": card.target_unit + ", shown without spaces" * card.join,
    }
    if card.beam > 1:
        facts["Default beam"] = f"{card.beam}, with a length penalty of {card.length_penalty:g}"
    if card.lags:
        least, greatest = max(0, card.lags[0][0]), card.lags[-1][0]
        facts["Calibrated lags"] = f"{least:.1f} to {greatest:.1f} source words"
    parts = "# A simulwait model", note, "\n".join(f"- {k}: {v}" for k, v in facts.items())
    usage = (
        "Give this folder, or its name on the Hugging Face hub, to `simulwait translate --model` "
        "or to `simulwait.load`."
    )
    return "\n\n".join(filter(None, [*parts, usage])) + "\n"


def read_card(folder: Path) -> Card:
    """The card of a bundle: its network's size, vocabularies and settings."""
    if not (folder / SETTINGS).is_file():
        raise InputError(f"{folder}: is not a bundle; give one, or a checkpoint file")
    try:
        return _card(folder, read_versioned(folder / SETTINGS, FORMAT))
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / SETTINGS}: is not a bundle's settings ({error})") from None


def _card(folder: Path, values: dict[str, Any]) -> Card:
    del values["format"]
    rules = {"source": values.pop("normalisation"), "target": []}
    if unknown := set(rules["source"]) - set(RULES):
        raise InputError(f"{folder}: needs the normalisation {unknown.pop()}; upgrade simulwait")
    unspaced = {"source": values.pop("unspaced_source", None), "target": None}
    for side in _SIDES:
        path = folder / f"{side}.spm"
        try:
            subwords = path.read_bytes() if side in values["subwords"] else None
            values[side] = Vocabulary(values[side], subwords, rules[side], unspaced[side])
        except (OSError, RuntimeError):
            subwords = b""
        if subwords == b"":
            raise InputError(f"{path}: is missing or cut short")
    del values["subwords"]
    return Card.from_stored(values)


def read_weights(folder: Path, model: nn.Module) -> None:
    """Loads a bundle's weights into ``model``."""
    try:
        safetensors.torch.load_model(model, folder / _WEIGHTS)
    except (OSError, RuntimeError, SafetensorError):
        raise InputError(f"{folder / _WEIGHTS}: is missing, cut short or another model's") from None
