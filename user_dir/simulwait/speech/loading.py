"""Loads any Whisper: a Hugging Face name or folder, or a folder in CTranslate2's format."""

import json
from pathlib import Path

from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor

from simulwait.core.errors import InputError
from simulwait.models.loading import find_device
from simulwait.models.pretrained.conversion import converted
from simulwait.models.pretrained.cuda import load_cublas
from simulwait.models.pretrained.hub import open_files
from simulwait.models.threads import thread_count

_DEFAULTS = {"cpu": "openai/whisper-base", "cuda": "openai/whisper-large-v3-turbo"}


def load_whisper(name: str | None, device: str = "cpu", threads: int | None = None) -> WhisperModel:
    place = find_device(device)
    if place.type not in _DEFAULTS:
        raise InputError(f"speech is recognised on cpu or cuda, not on {place.type}")
    if place.type == "cuda":
        load_cublas()
    name, kind = name or _DEFAULTS[place.type], "int8" if place.type == "cpu" else "float16"
    parts = _read(Path(name)) if (Path(name) / "model.bin").is_file() else _convert(name, kind)
    for needed in "config.json", "tokenizer.json":
        if needed not in parts:
            raise InputError(f"{name}: is in CTranslate2's format, but lacks {needed}")
    try:
        parts["config.json"] = _with_possible_heads(parts["config.json"], parts["model.bin"])
        model = WhisperModel(
            name, place.type, place.index or 0, kind, thread_count(threads), files=parts
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{name}: is no Whisper that CTranslate2 can run ({error})") from None
    model.feature_extractor = FeatureExtractor(model.model.n_mels)
    return model


def _read(folder: Path) -> dict[str, bytes]:
    names = "model.bin", "config.json", "tokenizer.json", "vocabulary.json", "vocabulary.txt"
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def _convert(name: str, kind: str) -> dict[str, bytes]:
    files = open_files(name)
    if files.config.model_type != "whisper":
        raise InputError(f"{name}: is no Whisper; --asr takes one, such as openai/whisper-base")
    if not (folder := converted(files, kind)):
        raise InputError(f"{name}: CTranslate2 cannot convert it")
    return _read(folder) | {"tokenizer.json": files.tokenizer.backend_tokenizer.to_str().encode()}


def _with_possible_heads(config: bytes, weights: bytes) -> bytes:
    """A distilled Whisper may list its teacher's alignment heads. Heads in a layer that the
    decoder lacks crash CTranslate2, so then those of the last layer are used."""
    settings = json.loads(config)
    heads = settings.get("alignment_heads") or []
    layers = 0
    while f"decoder/layer_{layers}/".encode() in weights:
        layers += 1
    if heads and max(layer for layer, _ in heads) >= layers:
        count = 1 + max(head for _, head in heads)
        settings["alignment_heads"] = [[layers - 1, head] for head in range(count)]
    return json.dumps(settings).encode()
