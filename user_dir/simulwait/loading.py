"""A checkpoint or a bundle, to a translator on a device."""

from pathlib import Path

import torch

from simulwait import bundle, checkpoint
from simulwait.backbones.catalogue import untrained
from simulwait.errors import InputError
from simulwait.translator import Translator


def _find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} is not available: {error}".splitlines()[0]) from None


def load_translator(path: Path, device: str, weights: str) -> Translator:
    place = _find_device(device)
    if path.is_dir():
        card = bundle.read_card(path)
        model = untrained(card.backbone, card.size or {})
        bundle.read_weights(path, model)
    else:
        card, state = checkpoint.read_checkpoint(path)
        model = checkpoint.build_model(card, state, path)
    model = model.to(place).eval().requires_grad_(False)
    return Translator(card, model.for_decoding(weights), place)
