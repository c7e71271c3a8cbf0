"""fairseq's own simultaneous Transformers: wait-k, MMA-H and MMA-IL."""

from argparse import Namespace
from types import SimpleNamespace
from typing import Any

from fairseq.models import ARCH_MODEL_REGISTRY

from simulwait.card import Card
from simulwait.errors import InputError
from simulwait.plugin.data_folder import as_dictionary

_SYSTEMS = {
    "waitk": "fairseq_waitk",
    "hard_aligned": "fairseq_mma_h",
    "infinite_lookback": "fairseq_mma_il",
}


def describe(card: Card, args: Any) -> None:
    """If ``args`` are a baseline's, say so on the card."""
    if not args._name.startswith("transformer_monotonic"):
        return
    if args.simul_type not in _SYSTEMS:
        raise InputError(f"--arch {args._name} needs --simul-type {', or '.join(_SYSTEMS)}")
    card.system, card.backbone = _SYSTEMS[args.simul_type], "transformer"


def rebuild(card: Card, args: Namespace) -> Any:
    """A checkpoint's model, without its data folder and without any file that it names."""
    args.encoder_embed_path = args.decoder_embed_path = None
    task = SimpleNamespace(
        source_dictionary=as_dictionary(card.source), target_dictionary=as_dictionary(card.target)
    )
    return ARCH_MODEL_REGISTRY[args.arch].build_model(args, task)
