"""fairseq's own simultaneous Transformers: wait-k, MMA-H and MMA-IL."""

from types import SimpleNamespace
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_REGISTRY

from simulwait.core.errors import InputError
from simulwait.fairseq_plugin.baselines.model import BaselineModel
from simulwait.fairseq_plugin.data_folder import as_dictionary
from simulwait.networks.card import Card

_SYSTEMS = {
    "waitk": "fairseq_waitk",
    "hard_aligned": "fairseq_mma_h",
    "infinite_lookback": "fairseq_mma_il",
}


def describe(card: Card, args: Any) -> None:
    """If ``args`` are a baseline's, says so on the card."""
    if not issubclass(
        ARCH_MODEL_REGISTRY.get(args._name, object), ARCH_MODEL_REGISTRY["transformer_monotonic"]
    ):
        return
    if args.simul_type not in _SYSTEMS:
        raise InputError(f"--arch {args._name} needs --simul-type {', or '.join(_SYSTEMS)}")
    card.system, card.backbone = _SYSTEMS[args.simul_type], "transformer"


def rebuild(card: Card, state: dict[str, Any]) -> Any:
    """A checkpoint's model, without its data folder and without any file that it names."""
    args = state["cfg"]["model"]
    args.encoder_embed_path = args.decoder_embed_path = None
    task = SimpleNamespace(
        source_dictionary=as_dictionary(card.source), target_dictionary=as_dictionary(card.target)
    )
    module = ARCH_MODEL_REGISTRY[args.arch].build_model(args, task)
    module.load_state_dict(state["model"])
    return module


def load_baseline(card: Card, state: dict[str, Any], device: torch.device) -> BaselineModel:
    return BaselineModel(card, rebuild(card, state).eval().requires_grad_(False).to(device))
