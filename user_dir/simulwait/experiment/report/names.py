"""What a report calls each system, row and measure of latency."""

from typing import Any

Row = dict[str, Any]  # a row of ``results.json``

MEASURES = {"laal": "LAAL", "al": "AL", "dal": "DAL", "atd": "ATD", "yaal": "YAAL"}
_TRAILING = "is how many source words a translation trails the speaker"
_MEANINGS = {
    "laal": f"the length-adaptive average lagging, {_TRAILING}",
    "al": f"the average lagging, {_TRAILING}",
    "dal": f"the differentiable average lagging, {_TRAILING}",
    "yaal": f"which leaves out what is written after the source's end, {_TRAILING}",
    "atd": "the average token delay, is how many steps of reading and writing a translation trails",
}
SYSTEM_NAMES = {
    "full": "full sentence",
    "waitk": "wait-k",
    "ctc_wait": "CTC-wait",
    "fairseq_waitk": "fairseq wait-k",
    "fairseq_mma_h": "fairseq MMA-H",
    "fairseq_mma_il": "fairseq MMA-IL",
    "multipath_waitk": "multipath wait-k",
    "confidence": "confidence",
    "lattice": "learned policy",
    "ctc_wait_rollout": "CTC-wait by roll-out",
    "hold": "hold-n",
    "agree": "local agreement",
    "alignatt": "AlignAtt",
    "steered": "steered rule",
    "learned_wait": "learned wait",
    "pretrained_waitk": "wait-k in words",
}
_SETTING_NAMES = {
    "waitk": "k",
    "fairseq_waitk": "k",
    "multipath_waitk": "k",
    "ctc_wait": "α",
    "ctc_wait_rollout": "α",
    "hold": "n",
    "agree": "n",
    "alignatt": "words",
    "steered": "lag",
    "learned_wait": "lag",
    "pretrained_waitk": "k",
    "confidence": "p",
    "lattice": "lag",
}


def explanation(measure: str) -> str:
    """What a reader needs to know about a measure of latency to read the curves."""
    meaning = f"{MEASURES[measure]}, {_MEANINGS[measure]}."
    return f"{meaning} Lower is sooner, and a higher BLEU is better."


def system_name(row: Row) -> str:
    """The name of the curve that a row lies on. A full-sentence row may be any model's."""
    system = row.get("trained_as") or row["system"]
    name = SYSTEM_NAMES.get(system) or system
    if system in ("waitk", "ctc_wait") and row.get("backbone") == "transformer":
        name += " Transformer"  # The name alone is the paper's LSTM.
    name += ", free pace" * (row.get("pace") == "free")
    return name + " with catch-up" * bool(row.get("catch_up"))


def setting_name(row: Row) -> str:
    """What a row's ``setting`` is, such as k."""
    if row.get("lag") or row.get("target_lag"):
        return "lag"
    if row.get("target_latency"):
        return "latency"
    return row.get("option") or _SETTING_NAMES.get(row["system"], "λ")


def label(row: Row) -> str:
    """A row's name for readers, as in "CTC-wait, α = 0.01, distilled"."""
    parts = [system_name(row), "full sentence" * bool(row.get("trained_as"))]
    if row.get("setting") is not None:
        # The name of a log's curve may end with its option.
        parts[0] = parts[0].removesuffix(f", {setting_name(row)}")
        parts.append(f"{setting_name(row)} = {row['setting']:g}")
    parts += [row.get("variant") or "", "with checks" * bool(row.get("checks"))]
    return ", ".join(filter(None, parts))
