"""A model in CTranslate2's format, converted once into Hugging Face's cache of derived files."""

import hashlib
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ctranslate2
import numpy
from ctranslate2.converters import TransformersConverter
from filelock import FileLock
from huggingface_hub import cached_assets_path

from simulwait.core.errors import InputError
from simulwait.pretrained.engine import alignment_layer
from simulwait.pretrained.hub import Files

_LAYOUT = 1  # Raise this when a conversion would come out differently.


def _numbered(files: Files) -> Any:
    """A tokenizer whose pieces are named by their numbers. The tokenizers of M2M-100 and mBART list
    fewer pieces than their networks have, and the converter refuses that."""
    names = [str(n) for n in range(files.config.vocab_size)]
    if files.config.model_type == "marian":  # The converter drops the last piece by this name.
        names[-1] = "<pad>"
    special = {
        f"{kind}_token": str(getattr(files.tokenizer, f"{kind}_token_id") or 0)
        for kind in ("bos", "eos", "unk", "pad")
    }
    vocabulary = {name: n for n, name in enumerate(names)}
    return SimpleNamespace(
        get_vocab=vocabulary.copy, convert_ids_to_tokens=str, special_tokens_map={}, **special
    )


class _Converter(TransformersConverter):
    def __init__(self, files: Files) -> None:
        super().__init__(files.origin)
        self._files, config = files, files.config
        self._translates = config.is_encoder_decoder and config.model_type != "whisper"

    def load_model(self, model_class: Any, name: str, **options: Any) -> Any:
        config = options["config"]
        if config.model_type == "mbart":  # It always normalises so, whatever its files say.
            config.normalize_before = config.normalize_embedding = True
        return self._files.weights(model_class, **options)

    def load_tokenizer(self, tokenizer_class: Any, name: str, **options: Any) -> Any:
        files = self._files
        return _numbered(files) if self._translates else files.tokenizer

    def _load(self) -> Any:
        spec, files = super()._load(), self._files
        if self._translates:
            decoder = spec.decoder
            decoder.alignment_layer = numpy.int16(alignment_layer(len(decoder.layer)))
            decoder.alignment_heads = numpy.int16(decoder.num_heads)
            if files.config.model_type == "mbart":
                spec.config.decoder_start_token = str(files.generation.decoder_start_token_id)
        return spec


def converted(files: Files, quantization: str) -> Path | None:
    """The converted model's folder, or None if CTranslate2 does not know the network. The folder
    gets its name only when it is complete, so a killed conversion does no harm."""
    config = files.config
    # Its converter takes a Marian to have one vocabulary, which ends in <pad>.
    if config.model_type == "marian" and not (
        config.share_encoder_decoder_embeddings and config.pad_token_id == config.vocab_size - 1
    ):
        return None
    key = repr((files.version, quantization, ctranslate2.__version__, _LAYOUT))
    cache = cached_assets_path("simulwait", "ctranslate2", Path(files.name).name)
    folder = cache / hashlib.sha256(key.encode()).hexdigest()[:16]
    if folder.is_dir():
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            draft = folder.with_suffix(".partial")
            shutil.rmtree(draft, ignore_errors=True)
            try:
                _Converter(files).convert(str(draft), quantization=quantization)
            except InputError:
                raise
            except (ValueError, NotImplementedError):
                return None
            draft.rename(folder)
    return folder
