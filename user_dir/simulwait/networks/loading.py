"""A checkpoint or a bundle, to a model on a device."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from simulwait.core.errors import InputError
from simulwait.core.model import Model
from simulwait.networks import bundle, checkpoint
from simulwait.networks.backbone import Backbone
from simulwait.networks.card import Card
from simulwait.networks.catalogue import untrained
from simulwait.networks.input_feeding import DecodingLstm, Lstm
from simulwait.networks.kernels.inference import InferenceKernels
from simulwait.networks.lstm import GatedLstm
from simulwait.networks.lstm_decoding import DecodingGatedLstm
from simulwait.networks.model import NativeModel, RolloutModel
from simulwait.networks.multipath import DecodingMultipath
from simulwait.networks.multipath_transformer import MultipathTransformer
from simulwait.text.bpe_codes import read_subwords
from simulwait.text.vocabulary import Vocabulary

SHIPPED = Path(__file__).parents[1] / "shipped"
_TRANSFORMER_BATCH = 4000  # source positions. On a CPU, a larger batch only takes more memory.

# The plugin builds fairseq's own models: (checkpoint, its card, device, data folder, codes).
BaselineLoader = Callable[[Path, Card | None, torch.device, Path | None, Path | None], Model]


def _has_onnx() -> bool:
    """ONNX only adds speed on a CPU, so a GPU host may lack it."""
    return bool(find_spec("onnx") and find_spec("onnxruntime"))


def as_backbone(module: Any, weights: str = "fp32", feeds_wait: bool = False) -> Backbone:
    """The fastest way to decode with a network, on the device where it is."""
    if isinstance(module, Lstm):
        return DecodingLstm(module, InferenceKernels(weights), feeds_wait)
    if isinstance(module, GatedLstm):
        return DecodingGatedLstm(module, InferenceKernels(weights))
    if weights != "fp32":
        raise InputError(f"a multipath model decodes with fp32 weights only, not {weights}")
    weight = module.output.weight
    is_cpu_fp32 = weight.is_cpu and weight.dtype == torch.float32
    if isinstance(module, MultipathTransformer) and is_cpu_fp32 and _has_onnx():
        from simulwait.networks.multipath_onnx import OnnxTransformer

        return OnnxTransformer(module)
    return DecodingMultipath(module)


def as_model(card: Card, module: Any, weights: str = "fp32") -> NativeModel:
    """One of our ``nn.Module``s, made ready for decoding where it is."""
    rolls_out = card.system == "ctc_wait_rollout"
    backbone = as_backbone(module, weights, feeds_wait=rolls_out)
    device = module.output.weight.device
    model = (RolloutModel if rolls_out else NativeModel)(card, backbone, device)
    if isinstance(module, MultipathTransformer) and device.type == "cpu":
        model.info = replace(model.info, batch_positions=_TRANSFORMER_BATCH)
    return model


def read_card(path: Path) -> Card:
    """The card of a bundle or a checkpoint."""
    return bundle.read_card(path) if path.is_dir() else checkpoint.read_checkpoint(path)[0]


def other_pair(card: Card, source_lang: str | None, target_lang: str | None) -> str | None:
    """The model's own pair of languages in words, if another pair is asked for."""
    from simulwait.text import languages

    own = [languages.stated(tag) for tag in (card.source_lang, card.target_lang)]
    for tag, language in zip((source_lang, target_lang), own, strict=True):
        languages.check_single(tag or "")
        if tag and language and languages.parse(tag).code != language.code:
            return " into ".join(side.name if side else "another language" for side in own)
    return None


def load_model(
    path: Path,
    place: torch.device,
    weights: str,
    source_lang: str | None,
    target_lang: str | None,
    baseline: BaselineLoader,
    data: Path | None = None,
    codes: Path | None = None,
) -> Model:
    """A stock fairseq checkpoint has no dictionaries; they are in its ``data`` folder. ``codes``
    cut words into pieces, for a model that has no subwords of its own."""
    state = None if path.is_dir() else checkpoint.read_state(path)
    card = bundle.read_card(path) if state is None else checkpoint.stored_card(state, path)
    if card:
        _check_languages(card, path, source_lang, target_lang)
        card.source_lang = source_lang or card.source_lang
        if data:
            raise InputError(f"{path}: has its own dictionaries; leave out --data")
        if codes and not card.source.subwords:
            card.source = Vocabulary(card.source.symbols, read_subwords(codes), card.source.rules)
        elif codes and read_subwords(codes) != card.source.subwords:
            raise InputError(f"{path}: has other subwords than {codes}; leave out --bpe-codes")
    if not (card and card.size):
        if weights != "fp32":
            raise InputError(f"fairseq's own models run in fp32 only, not with --weights {weights}")
        model = baseline(path, card, place, data, codes)
    else:
        module = _network(card, state, path).eval().requires_grad_(False)
        model = as_model(card, module.to(place), weights)
    # A checkpoint is decoded as it was trained. A bundle is made for use, and so is checked.
    model.info = replace(model.info, default_checks=state is None)
    return model


def _network(card: Card, state: dict[str, Any] | None, path: Path) -> Any:
    if state is not None:
        return checkpoint.build_model(card, state, path)
    module = untrained(card.backbone, card.size or {})
    bundle.read_weights(path, module)
    return module


def _check_languages(card: Card, path: Path, source: str | None, target: str | None) -> None:
    if (source or target) and (own := other_pair(card, source, target)):
        raise InputError(
            f"{'the shipped model' if path == SHIPPED else path} translates {own} only; for other "
            "languages, name another model, or give --source-lang and --target-lang and no --model"
        )
