"""A checkpoint or a bundle, to a translator on a device."""

from pathlib import Path
from typing import Any

import torch

from simulwait import bundle, checkpoint
from simulwait.backbones.catalogue import untrained
from simulwait.card import Card
from simulwait.errors import InputError
from simulwait.translator import Translator

SHIPPED = Path(__file__).with_name("shipped")


def _find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} is not available: {error}".splitlines()[0]) from None


def load_model(path: Path) -> tuple[Card, Any]:
    """The ``nn.Module`` is frozen, and has a method ``for_decoding``."""
    if path.is_dir():
        card = bundle.read_card(path)
        model = untrained(card.backbone, card.size or {})
        bundle.read_weights(path, model)
    else:
        card, state = checkpoint.read_checkpoint(path)
        model = checkpoint.build_model(card, state, path)
    return card, model.eval().requires_grad_(False)


def load_translator(path: Path, device: str, weights: str) -> Translator:
    place = _find_device(device)
    card, model = load_model(path)
    return Translator(card, model.to(place).for_decoding(weights), place)
