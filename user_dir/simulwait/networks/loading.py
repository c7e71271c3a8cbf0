"""A checkpoint or a bundle, to a model on a device."""

from collections.abc import Callable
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

SHIPPED = Path(__file__).parents[1] / "shipped"

# fairseq's own models are built by the plugin: (card, checkpoint, device) -> model.
BaselineLoader = Callable[[Card, dict[str, Any], torch.device], Model]


def as_backbone(module: Any, weights: str = "fp32", feeds_wait: bool = False) -> Backbone:
    """The fastest way to decode with a network, on the device where it is."""
    if isinstance(module, Lstm):
        return DecodingLstm(module, InferenceKernels(weights), feeds_wait)
    if isinstance(module, GatedLstm):
        return DecodingGatedLstm(module, InferenceKernels(weights))
    if weights != "fp32":
        raise InputError(f"a multipath model decodes with fp32 weights only, not {weights}")
    weight = module.output.weight
    if isinstance(module, MultipathTransformer) and weight.is_cpu and weight.dtype == torch.float32:
        from simulwait.networks.multipath_onnx import OnnxTransformer

        return OnnxTransformer(module)
    return DecodingMultipath(module)


def as_model(card: Card, module: Any, weights: str = "fp32") -> NativeModel:
    """One of our ``nn.Module``s, made ready for decoding where it is."""
    rolls_out = card.system == "ctc_wait_rollout"
    backbone = as_backbone(module, weights, feeds_wait=rolls_out)
    return (RolloutModel if rolls_out else NativeModel)(card, backbone, module.output.weight.device)


def read_card(path: Path) -> Card:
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
) -> Model:
    card, state = (
        (bundle.read_card(path), None) if path.is_dir() else checkpoint.read_checkpoint(path)
    )
    if (source_lang or target_lang) and (own := other_pair(card, source_lang, target_lang)):
        raise InputError(
            f"{'the shipped model' if path == SHIPPED else path} translates {own} only; for other "
            "languages, name another model, or give --source-lang and --target-lang and no --model"
        )
    card.source_lang = source_lang or card.source_lang
    if state is None:
        module = untrained(card.backbone, card.size or {})
        bundle.read_weights(path, module)
    elif not card.is_baseline:
        module = checkpoint.build_model(card, state, path)
    elif weights == "fp32":
        return baseline(card, state, place)
    else:
        raise InputError(f"fairseq's baselines run in fp32 only, not with --weights {weights}")
    return as_model(card, module.eval().requires_grad_(False).to(place), weights)
