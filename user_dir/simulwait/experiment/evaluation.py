"""What an evaluation job records beside its traces: the facts that make a row trustworthy."""

import csv
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simulwait.checkpoint import build_model, read_checkpoint
from simulwait.files import write_json
from simulwait.kernels.hardware import describe_hardware
from simulwait.scoring.instances import read_log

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


def finish_evaluation(folder: Path, checkpoint: Path) -> None:
    facts = {"format": FACTS_FORMAT, **_training_facts(checkpoint), "simuleval": _simuleval(folder)}
    write_json(folder / FACTS, facts)


def _training_facts(checkpoint: Path) -> dict[str, Any]:
    card, state = read_checkpoint(checkpoint)
    last = read_checkpoint(checkpoint.with_name("checkpoint_last.pt"))[1]["extra_state"]
    cfg, setting = state["cfg"], None
    if card.system in _SETTINGS:
        section, name = _SETTINGS[card.system]
        setting = (cfg[section] if isinstance(cfg[section], dict) else vars(cfg[section])).get(name)
    parameters = build_model(card, state, checkpoint).parameters()
    return {
        "system": card.system,
        "backbone": card.backbone,
        "setting": setting,
        "parameters": sum(p.numel() for p in parameters if p.requires_grad),
        "seed": cfg["common"]["seed"],
        "epochs": last["train_iterator"]["epoch"]
        - (last["train_iterator"]["iterations_in_epoch"] == 0),
        "chosen_update": state["optimizer_history"][-1]["num_updates"],
        "chosen_by": f"validation {cfg['checkpoint']['best_checkpoint_metric']}",
        "training_minutes": round(last["previous_training_time"] / 60, 1),
        "hardware": describe_hardware("cpu" if cfg["common"]["cpu"] else "cuda"),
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
