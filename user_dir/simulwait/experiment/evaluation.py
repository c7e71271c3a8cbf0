"""What an evaluation job records beside its traces: the facts that make a row trustworthy."""

import argparse
import csv
import math
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simulwait import policies
from simulwait.networks.card import Card
from simulwait.networks.checkpoint import (
    CPU_TIME_KEY,
    HARDWARE_KEY,
    build_model,
    criterion_state,
    read_checkpoint,
)
from simulwait.networks.info import model_info
from simulwait.networks.kernels.hardware import describe_hardware
from simulwait.pretrained import DEFAULT_POLICY
from simulwait.scoring.logs import read_log, read_settings
from simulwait.text.files import write_json

FACTS_FORMAT = 1
FACTS, TRACES = "facts.json", "traces.jsonl"

# Each system's setting: the section of fairseq's configuration, and the name there.
_SETTINGS = {
    "waitk": ("task", "waitk"),
    "fairseq_waitk": ("model", "waitk_lagging"),
    "fairseq_mma_h": ("criterion", "latency_avg_weight"),
    "fairseq_mma_il": ("criterion", "latency_avg_weight"),
}


def finish_evaluation(folder: Path, checkpoints: list[Path], flags: list[str]) -> None:
    """``checkpoints`` are the row's own and those that its training built on. ``flags`` are those
    that the row was decoded with."""
    card, state = read_checkpoint(checkpoints[0])
    facts = _system(card, state, flags) | _training_facts(card, state, checkpoints[0])
    histories = (read_checkpoint(path)[1]["optimizer_history"] for path in checkpoints)
    _finish(folder, facts | {"updates": sum(history[-1]["num_updates"] for history in histories)})


def finish_pretrained(folder: Path, name: str, place: str, flags: list[str]) -> None:
    """``place`` is the model that translated: ``name`` itself, or what was learned from it."""
    from simulwait.pretrained.profile import read_profile  # needs the extra

    profile, (asked, others) = read_profile(Path(place)), _policy_flags(flags)
    has_learned = profile and profile.is_tuned
    options = policies.with_default(DEFAULT_POLICY, vars(asked))
    systems = {"waitk": "pretrained_waitk", "lag": "learned_wait" if has_learned else "steered"}
    facts = _policy(options, systems)
    facts |= {"catch_up": asked.catch_up, "backbone": name, "decoding": _label(others)}
    libraries = "simulwait", "torch", "transformers", "onnxruntime", "ctranslate2"
    _finish(folder, facts | {"versions": {name: version(name) for name in libraries}})


def only_decodes(flags: list[str]) -> bool:
    """Whether the flags leave the model as it is loaded."""
    return all(word == "--beam" or word.isdecimal() for word in _policy_flags(flags)[1])


def _finish(folder: Path, facts: dict[str, Any]) -> None:
    facts |= {"simuleval": _simuleval(folder), "checks": read_settings(folder / TRACES)["checks"]}
    write_json(folder / FACTS, {"format": FACTS_FORMAT, **facts})


def _policy_flags(flags: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    policies.add_flags(parser.add_argument)
    return parser.parse_known_args(flags)


def _label(flags: list[str]) -> str:
    return " ".join(word.lstrip("-") for word in flags)


def _system(card: Card, state: dict[str, Any], flags: list[str]) -> dict[str, Any]:
    """A multipath model is named after its policy. Flags left over become the row's label."""
    asked, others = _policy_flags(flags)
    cfg = state["cfg"]
    facts: dict[str, Any] = {"system": card.system, "setting": None}
    if card.system in _SETTINGS:
        section, name = _SETTINGS[card.system]
        facts["setting"] = (
            cfg[section] if isinstance(cfg[section], dict) else vars(cfg[section])
        ).get(name)
    elif card.system in ("ctc_wait", "ctc_wait_rollout"):
        trained = criterion_state(state["task_state"])
        latency, lag = (trained.get(key) for key in ("target_latency", "target_lag"))
        latency, lag, alpha = (
            latency and round(latency, 2),
            lag and round(lag, 2),
            trained.get("delay_penalty"),
        )
        facts |= {"setting": latency or lag or alpha, "pace": card.pace}
        facts |= {"target_latency": latency, "target_lag": lag}
        facts |= {"delay_penalty": alpha, "wait_bias": card.wait_bias}
        if asked.lag == math.inf:
            facts, flags = (
                {"system": "full", "setting": None, "trained_as": card.system, "pace": card.pace},
                others,
            )
        elif asked.lag:
            facts, flags = (
                facts | {"setting": asked.lag, "lag": asked.lag, "wait_bias": None},
                others,
            )
    elif card.system == "multipath":
        options = policies.with_default(model_info(card).default_policy, vars(asked))
        systems = {"lag": "lattice" if card.lags else "steered"}
        systems["waitk"] = "waitk" if options.get("waitk") == card.waitk else "multipath_waitk"
        facts, flags = _policy(options, systems) | {"catch_up": asked.catch_up}, others
    return facts | {"backbone": card.backbone.rpartition("_")[2], "decoding": _label(flags)}


def _policy(options: dict[str, Any], systems: dict[str, str]) -> dict[str, Any]:
    """``systems`` names those that are not called as their option is."""
    name, value = next(option for option in options.items() if option[0] in policies.POLICIES)
    if name == "policy":
        return {"system": Path(value).stem, "setting": None}
    if (name, value) == ("lag", math.inf):
        return {"system": "full", "setting": None}
    return {"system": systems.get(name, name), "setting": value}


def _epochs(state: dict[str, Any], log: Path) -> float:
    """Of one that was stopped midway, the part that was trained counts."""
    position = state["extra_state"]["train_iterator"]
    lengths = re.findall(r"grouped total_num_itrs = (\d+)", log.read_text("utf-8", "replace"))
    if not (position["iterations_in_epoch"] and lengths):
        return position["epoch"] - (position["iterations_in_epoch"] == 0)
    return round(state["optimizer_history"][-1]["num_updates"] / max(map(int, lengths)), 2)


def _parameters(card: Card, state: dict[str, Any], checkpoint: Path) -> int:
    if not card.size:
        from simulwait.fairseq_plugin.baselines import rebuild

        module = rebuild(card, checkpoint)
    else:
        module = build_model(card, state, checkpoint)
    return sum(p.numel() for p in module.parameters() if p.requires_grad)


def _training_facts(card: Card, state: dict[str, Any], checkpoint: Path) -> dict[str, Any]:
    cfg, last = state["cfg"], read_checkpoint(checkpoint.with_name("checkpoint_last.pt"))[1]
    return {
        "parameters": _parameters(card, state, checkpoint),
        "seed": cfg["common"]["seed"],
        "epochs": _epochs(last, checkpoint.with_name("job.log")),
        "chosen_update": state["optimizer_history"][-1]["num_updates"],
        "chosen_by": f"validation {cfg['checkpoint']['best_checkpoint_metric']}",
        "training_minutes": round(last["extra_state"]["previous_training_time"] / 60, 1),
        "cpu_minutes": round(last["task_state"].get(CPU_TIME_KEY, 0) / 60, 1) or None,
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
    theirs, ours = read_log(folder), read_log(folder / TRACES)
    pairs = zip(theirs, ours[: len(theirs)], strict=True)
    differing = sum((a.prediction, a.delays) != (b.prediction, b.delays) for a, b in pairs)
    counts = {"sentences": len(theirs), "differing_sentences": differing}
    if len(theirs) < len(ours):
        return {**counts}
    return {name.lower(): float(value) for name, value in scores.items()} | counts
