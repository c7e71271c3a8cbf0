"""The flags of ``--task simul_translation``."""

from dataclasses import dataclass, make_dataclass
from typing import Any, Optional

from fairseq.tasks.translation import TranslationConfig
from omegaconf import II

from simulwait import policies
from simulwait.core.errors import InputError
from simulwait.training.plugin.base import flag

_CTC_WAIT_CRITERIA = {
    "lstm_ctc_wait": ("ctc_wait", "ctc_wait_rollout", "risk"),
    "transformer_ctc_wait": ("ctc_wait", "risk"),
}


@dataclass
class _Config(TranslationConfig):
    left_pad_source: bool = flag(False, "not supported: a prefix must start at position 0")
    source_spm: Optional[str] = flag(None, "SentencePiece model of a source you binarised yourself")
    target_spm: Optional[str] = flag(None, "SentencePiece model of a target you binarised yourself")
    target_unit: Optional[str] = flag(
        None, "word, or char for a target written without spaces; `simulwait prepare` detects it"
    )
    mixed_bf16: bool = flag(
        False, "train with bf16 products and fp32 weights, where the CPU or GPU has bf16"
    )
    cuda_graphs: bool = flag(False, "on one GPU, replay each shape of batch as a CUDA graph")
    consistency: float = flag(
        0.0, "R-Drop's α: train each pair twice, and penalise the two predictions' divergence"
    )
    criterion_name: Any = II("criterion._name")


# fairseq-generate takes no flags of a model, so the policies' options are the task's.
SimulTranslationConfig = make_dataclass(
    "SimulTranslationConfig",
    [
        (name, bool, flag(False, option.help))
        if option.kind is bool
        else (name, Optional[option.kind], flag(None, option.help))
        for name, option in policies.OPTIONS.items()
    ],
    bases=(_Config,),
)
SimulTranslationConfig.__module__ = __name__


def check_config(cfg: Any) -> None:
    if cfg.left_pad_source or cfg.left_pad_target:
        raise InputError("simultaneous models need padding on the right; drop --left-pad-*")
    if cfg.num_batch_buckets:
        raise InputError("--num-batch-buckets is broken in fairseq 0.12.2; leave it out")
    if cfg.consistency < 0:
        raise InputError("--consistency cannot be negative")
    if cfg.target_unit not in (None, "word", "char"):
        raise InputError(f"--target-unit must be word or char, not {cfg.target_unit}")


def policy_options(cfg: Any) -> dict[str, Any]:
    return policies.given({name: getattr(cfg, name) for name in policies.OPTIONS})


def check_training(cfg: Any, arch: str) -> None:
    """Of the policies' options, only ``--waitk`` says how to train."""
    if arch == "lstm_waitk" and cfg.waitk is None:
        raise InputError("--arch lstm_waitk needs --waitk K")
    if arch != "lstm_waitk" and "multipath" not in arch and cfg.waitk is not None:
        raise InputError(f"--waitk trains only --arch lstm_waitk or *_multipath, not {arch}")
    for name, value in policy_options(cfg).items():
        if name != "waitk":
            raise InputError(f"{policies.OPTIONS[name].flag} does not apply in training")
        policies.OPTIONS[name].check(value)
    criterion = cfg.criterion_name
    if arch in _CTC_WAIT_CRITERIA and criterion not in _CTC_WAIT_CRITERIA[arch]:
        raise InputError(f"--arch {arch} needs --criterion ctc_wait, not {criterion}")
    if criterion.startswith("ctc_wait") and arch not in _CTC_WAIT_CRITERIA:
        names = " or ".join(name for name, own in _CTC_WAIT_CRITERIA.items() if criterion in own)
        raise InputError(f"--criterion {criterion} needs --arch {names}")
