"""What an evaluation job records beside its traces: the facts that make a row trustworthy."""

import argparse
import csv
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simulwait.card import Card
from simulwait.checkpoint import HARDWARE_KEY, build_model, read_checkpoint
from simulwait.files import write_json
from simulwait.kernels.hardware import describe_hardware
from simulwait.options import add_policy_arguments
from simulwait.scoring.instances import read_log
from simulwait.selection import Request

FACTS_FORMAT = 1
FACTS, TRACES = "facts.json", "traces.jsonl"

# Each system's setting: the section of fairseq's configuration, and the name there.
_SETTINGS = {
    "waitk": ("task", "waitk"),
    "ctc_wait": ("criterion", "delay_penalty"),
    "fairseq_waitk": ("model", "waitk_lagging"),
    "fairseq_mma_h": ("criterion", "latency_avg_weight"),
    "fairseq_mma_il": ("criterion", "latency_avg_weight"),
}


def finish_evaluation(folder: Path, checkpoint: Path, flags: list[str]) -> None:
    """``flags`` are those that the row was decoded with."""
    card, state = read_checkpoint(checkpoint)
    facts = _system(card, state["cfg"], flags) | _training_facts(card, state, checkpoint)
    write_json(folder / FACTS, {"format": FACTS_FORMAT, **facts, "simuleval": _simuleval(folder)})


def _system(card: Card, cfg: dict[str, Any], flags: list[str]) -> dict[str, Any]:
    """A multipath model is named after its policy. Flags left over become the row's label."""
    system, setting = card.system, None
    if system in _SETTINGS:
        section, name = _SETTINGS[system]
        setting = (cfg[section] if isinstance(cfg[section], dict) else vars(cfg[section])).get(name)
    elif system == "multipath":
        parser = argparse.ArgumentParser()
        add_policy_arguments(parser)
        asked, flags = parser.parse_known_args(flags)
        system, setting = _policy(card, asked)
    label = " ".join(word.lstrip("-") for word in flags)
    backbone = card.backbone.removeprefix("multipath_")
    facts = {"system": system, "backbone": backbone, "setting": setting, "decoding": label}
    return facts | ({"catch_up": asked.catch_up} if card.system == "multipath" else {})


def _policy(card: Card, asked: argparse.Namespace) -> tuple[str, float | None]:
    if asked.policy:
        return Path(asked.policy).stem, None
    request = Request(asked.waitk, asked.catch_up, asked.lag, asked.confidence).or_default(card)
    if request.confidence is not None:
        return "confidence", request.confidence
    if request.waitk:
        return "waitk" if request.waitk == card.waitk else "multipath_waitk", request.waitk
    return ("full", None) if request.lag == math.inf else ("lattice", request.lag)


def _training_facts(card: Card, state: dict[str, Any], checkpoint: Path) -> dict[str, Any]:
    last = read_checkpoint(checkpoint.with_name("checkpoint_last.pt"))[1]["extra_state"]
    cfg, parameters = state["cfg"], build_model(card, state, checkpoint).parameters()
    return {
        "parameters": sum(p.numel() for p in parameters if p.requires_grad),
        "seed": cfg["common"]["seed"],
        "epochs": last["train_iterator"]["epoch"]
        - (last["train_iterator"]["iterations_in_epoch"] == 0),
        "chosen_update": state["optimizer_history"][-1]["num_updates"],
        "chosen_by": f"validation {cfg['checkpoint']['best_checkpoint_metric']}",
        "training_minutes": round(last["previous_training_time"] / 60, 1),
        "hardware": state["task_state"].get(HARDWARE_KEY)
        or describe_hardware("cpu" if cfg["common"]["cpu"] else "cuda"),
        "versions": {name: version(name) for name in ("simulwait", "torch", "fairseq")},
    }


def _simuleval(folder: Path) -> dict[str, float] | None:
    """The ``simuleval`` program's own scores, and how many of its sentences differ from ours."""
    if not (folder / "scores.tsv").exists():
        return None
    with (folder / "scores.tsv").open(encoding="utf-8") as file:
        scores = next(csv.DictReader(file, delimiter="\t"))
    pairs = zip(read_log(folder), read_log(folder / TRACES), strict=True)
    differing = sum((a.prediction, a.delays) != (b.prediction, b.delays) for a, b in pairs)
    return {name.lower(): float(value) for name, value in scores.items()} | {
        "differing_sentences": differing
    }
