"""Loads any Whisper: a Hugging Face name or folder, or a folder in CTranslate2's format."""

import json
from pathlib import Path

from tokenizers import Tokenizer

from simulwait.core.errors import InputError
from simulwait.core.threads import thread_count
from simulwait.live.speech.whisper.engines.ct2 import Ct2Engine
from simulwait.live.speech.whisper.engines.engine import WhisperEngine
from simulwait.live.speech.whisper.engines.ort import OrtEngine
from simulwait.live.speech.whisper.engines.weights import WhisperWeights
from simulwait.live.speech.whisper.model import WhisperModel
from simulwait.pretrained.conversion import converted
from simulwait.pretrained.cuda import load_cublas
from simulwait.pretrained.hub import Files
from simulwait.translation.loading import find_device


def is_converted(folder: Path) -> bool:
    """Whether this is a folder in CTranslate2's format."""
    return (folder / "model.bin").is_file()


def load_whisper(
    model: Files | Path, device: str = "cpu", threads: int | None = None
) -> WhisperModel:
    """Loads a Whisper from transformers' files, or from a folder in CTranslate2's format."""
    place, name = find_device(device), model.name if isinstance(model, Files) else model
    if place.type not in ("cpu", "cuda"):
        raise InputError(f"speech is recognised on cpu or cuda, not on {place.type}")
    if place.type == "cuda":
        load_cublas()
    kind = "int8" if place.type == "cpu" else "float16"
    parts = whisper_files(model, kind)
    engine: WhisperEngine
    try:
        tokenizer = Tokenizer.from_buffer(parts.pop("tokenizer.json"))
        settings, weights = json.loads(parts["config.json"]), WhisperWeights(parts["model.bin"])
        settings["alignment_heads"] = heads = _possible_heads(settings, weights)
        if place.type == "cpu":
            engine = OrtEngine(weights, heads, thread_count(threads))
        else:
            parts["config.json"] = json.dumps(settings).encode()
            engine = Ct2Engine(parts, place.type, place.index or 0, kind)
    except (RuntimeError, ValueError, LookupError) as error:
        raise InputError(f"{name}: is no Whisper that can be run ({error})") from None
    return WhisperModel(engine, tokenizer, settings.get("suppress_ids") or [])


def whisper_files(model: Files | Path, kind: str) -> dict[str, bytes]:
    """The files of a folder in CTranslate2's format. Another model is converted to that."""
    if isinstance(model, Files):
        return _convert(model, kind)
    parts = _read(model)
    for needed in "config.json", "tokenizer.json":
        if needed not in parts:
            raise InputError(f"{model}: is in CTranslate2's format, but lacks {needed}")
    return parts


def _read(folder: Path) -> dict[str, bytes]:
    names = "model.bin", "config.json", "tokenizer.json", "vocabulary.json", "vocabulary.txt"
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def _convert(files: Files, kind: str) -> dict[str, bytes]:
    if not (folder := converted(files, kind)):
        raise InputError(f"{files.name}: CTranslate2 cannot convert it")
    return _read(folder) | {"tokenizer.json": files.tokenizer.backend_tokenizer.to_str().encode()}


def _possible_heads(settings: dict, weights: WhisperWeights) -> list[list[int]]:
    """The layer and number of each head whose attention times the words. A distilled Whisper may
    list its teacher's heads, in layers that it lacks. Then those of its last layer are used."""
    heads, layers = settings.get("alignment_heads"), len(weights.layers("decoder"))
    if heads and max(layer for layer, _ in heads) < layers:
        return heads
    return [[layers - 1, head] for head in range(int(weights["encoder/num_heads"]))]
