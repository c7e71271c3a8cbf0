"""Loads a checkpoint without running code from the file."""

import argparse
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy
import torch

from simulwait.core.errors import InputError
from simulwait.networks.card import CRITERION_FIELDS, Card
from simulwait.networks.catalogue import untrained

CARD_KEY = "simulwait"  # in the checkpoint's ``task_state``
CRITERION_KEY = "criterion"  # beside the card: the criterion's own state
HARDWARE_KEY = "hardware"  # beside the card: what the model was trained on
CPU_TIME_KEY = "cpu_seconds"  # beside the card: the CPU time of all its training

# What fairseq pickles beside tensors: its arguments and, with --eval-bleu, n-gram counts.
PLAIN_CLASSES: list[Any] = [
    argparse.Namespace,
    numpy.ndarray,
    numpy.dtype,
    numpy.zeros(0).__reduce__()[0],
    numpy.float64(0).__reduce__()[0],
    *(type(numpy.dtype(name)) for name in ("int32", "int64", "float32", "float64")),
]


def read_state(path: Path) -> Any:
    """The whole content of a checkpoint file, on the CPU."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; give a checkpoint such as checkpoint_best.pt")
    torch.serialization.add_safe_globals(PLAIN_CLASSES)
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not test the checksums.
            if archive.testzip() is None:
                return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise InputError(f"{path}: holds more than weights and settings; not loaded") from None
    except (MemoryError, PermissionError):
        raise
    except Exception:  # Wrong bytes can cause an error of any type.
        raise InputError(f"{path}: is not a checkpoint, or is cut short") from None
    raise InputError(f"{path}: is damaged, as its checksums show; use another copy")


def stored_card(state: Any, path: Path) -> Card | None:
    """The card in a checkpoint's state. A checkpoint of one of fairseq's own tasks has none."""
    if not (
        isinstance(state, dict) and "model" in state and (state.get("cfg") or state.get("args"))
    ):
        raise InputError(f"{path}: is not a checkpoint of fairseq-train")
    if CARD_KEY not in (state.get("task_state") or {}):
        return None
    card, task = Card.from_json(state["task_state"][CARD_KEY], path), state["cfg"]["task"]
    card.source_lang = card.source_lang or task.get("source_lang")  # format 1's card has none
    card.target_lang = card.target_lang or task.get("target_lang")
    return card


def read_checkpoint(path: Path) -> tuple[Card, dict[str, Any]]:
    """The card and the whole state of a checkpoint of our task."""
    if (card := stored_card(state := read_state(path), path)) is None:
        raise InputError(f"{path}: was not trained with --task simul_translation")
    return card, state


def criterion_state(task_state: dict[str, Any]) -> dict[str, Any]:
    """What the criterion stored in a checkpoint. Before format 4, that was on the card."""
    card = task_state.get(CARD_KEY, {})
    return task_state.get(CRITERION_KEY, {name: card.get(name) for name in CRITERION_FIELDS})


def build_model(card: Card, state: dict[str, Any], origin: object) -> Any:
    """The ``nn.Module`` of one of our architectures."""
    if not card.size:
        raise InputError(f"{origin}: its architecture, {card.backbone}, is not a simultaneous one")
    model = untrained(card.backbone, card.size)
    try:
        model.load_state_dict({k.removeprefix("core."): v for k, v in state["model"].items()})
    except RuntimeError:
        raise InputError(
            f"{origin}: its weights are not those of a {card.backbone}; decode a network that you "
            "have changed with fairseq-generate and your --user-dir"
        ) from None
    return model
