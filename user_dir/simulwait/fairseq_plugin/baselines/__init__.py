"""fairseq's own Transformers: the stock one, and the simultaneous wait-k, MMA-H and MMA-IL."""

from argparse import Namespace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from fairseq import checkpoint_utils, models, utils

from simulwait.core.errors import InputError
from simulwait.core.model import Model
from simulwait.fairseq_plugin.baselines.model import BaselineModel
from simulwait.fairseq_plugin.baselines.stock import StockModel, check_stock
from simulwait.fairseq_plugin.data_folder import as_dictionary, length_ratio, read_card
from simulwait.networks.card import Card

_SYSTEMS = {
    "waitk": "fairseq_waitk",
    "hard_aligned": "fairseq_mma_h",
    "infinite_lookback": "fairseq_mma_il",
}


def describe(card: Card, args: Any) -> None:
    """If ``args`` are a baseline's, says so on the card."""
    kind = models.ARCH_MODEL_REGISTRY.get(args._name, object)
    if not issubclass(kind, models.ARCH_MODEL_REGISTRY["transformer_monotonic"]):
        return
    if args.simul_type not in _SYSTEMS:
        raise InputError(f"--arch {args._name} needs --simul-type {', or '.join(_SYSTEMS)}")
    card.system, card.backbone = _SYSTEMS[args.simul_type], "transformer"


def rebuild(card: Card, path: Path) -> Any:
    """A checkpoint's model, without its data folder and without any file that it names."""
    state = checkpoint_utils.load_checkpoint_to_cpu(str(path))
    cfg = state["cfg"]["model"]
    if cfg._name not in models.ARCH_MODEL_REGISTRY:
        raise InputError(f"{path}: its architecture, {cfg._name}, is not one of fairseq's own")
    check_stock(models.ARCH_MODEL_REGISTRY[cfg._name], str(path))
    if isinstance(cfg, Namespace):
        cfg.encoder_embed_path = cfg.decoder_embed_path = None
    else:
        cfg.encoder.embed_path = cfg.decoder.embed_path = None
    sides = as_dictionary(card.source), as_dictionary(card.target)
    task = SimpleNamespace(source_dictionary=sides[0], target_dictionary=sides[1])
    module = models.build_model(cfg, task, from_checkpoint=True)
    try:
        module.load_state_dict(state["model"], model_cfg=cfg)
    except RuntimeError:
        raise InputError(f"{path}: was trained with other dictionaries; check --data") from None
    return module


def stock_card(path: Path, data: Path | None, codes: Path | None) -> Card:
    """The card of a checkpoint that has none, from the data folder that it was trained on."""
    cfg = checkpoint_utils.load_checkpoint_to_cpu(str(path))["cfg"]
    task = cfg["task"]
    folder = data or Path(utils.split_paths(task.data)[0])
    if not folder.is_dir():
        raise InputError(
            f"{folder}: no such folder; give the one with the dictionaries of {path} as --data"
        )
    card = read_card(folder, (task.source_lang, task.target_lang), (codes, codes))
    card.length_ratio = length_ratio(folder, card)
    describe(card, cfg["model"])
    return card


def load_model(
    path: Path, card: Card | None, device: torch.device, data: Path | None, codes: Path | None
) -> Model:
    """One of fairseq's own models. ``card`` is the checkpoint's, if it has one."""
    card = card or stock_card(path, data, codes)
    module = rebuild(card, path).eval().requires_grad_(False).to(device)
    return (BaselineModel if card.is_baseline else StockModel)(card, module)
