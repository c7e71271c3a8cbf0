"""What a training takes over from the checkpoint that it starts from, and what it refuses."""

from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.models.native.card import Card


def has_target(card: Card) -> bool:
    return bool(card.target_lag or card.target_latency)


def _check_backbones(card: Card, stored: Card, checkpoint: Path) -> None:
    if {stored.backbone, card.backbone} == {"lstm", "gated_lstm"}:
        raise InputError(
            f"{checkpoint}: its decoder has input feeding, which only --criterion "
            "ctc_wait_rollout and the LSTMs without --no-input-feeding have"
            if stored.backbone == "lstm"
            else f"{checkpoint}: its decoder has no input feeding; go on with --criterion "
            "ctc_wait, or with --no-input-feeding"
        )
    if {stored.backbone, card.backbone} == {"multipath_transformer", "gated_transformer"}:
        raise InputError(f"{checkpoint}: was trained with another --arch, and waits otherwise")


def inherit(
    card: Card, stored: Card | None, criterion: str, checkpoint: Path, resuming: bool
) -> None:
    """``stored`` is the checkpoint's card, if there is one."""
    if criterion == "risk" and not card.waitk:
        if not (stored and stored.lags and stored.system == card.system):
            raise InputError(
                "--criterion risk needs a learned policy: give --finetune-from-model a "
                "checkpoint of --criterion lattice or ctc_wait"
            )
        card.lags, card.delay_penalty = stored.lags, stored.delay_penalty
        card.target_lag, card.target_latency = stored.target_lag, stored.target_latency
    if not stored:
        return
    _check_backbones(card, stored, checkpoint)
    if criterion == "ctc_wait" and card.delay_penalty is None:
        card.delay_penalty = stored.delay_penalty if has_target(stored) else None
        if resuming and not has_target(card):  # It keeps the target that it began with.
            card.target_lag, card.target_latency = stored.target_lag, stored.target_latency
    if resuming:
        card.lags = stored.lags
