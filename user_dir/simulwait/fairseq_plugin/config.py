"""The flags of ``--task simul_translation``, and what all of the plugin's flags share."""

from argparse import Namespace
from dataclasses import dataclass, field, make_dataclass
from typing import Any, NoReturn, Optional

from fairseq import options
from fairseq.tasks.translation import TranslationConfig

from simulwait import policies
from simulwait.core.errors import InputError


def flag(default: Any, description: str) -> Any:
    """A field of a configuration, which fairseq turns into a flag."""
    return field(default=default, metadata={"help": description})


def with_defaults(config_type: Any, cfg: Any) -> Any:
    """A subclass that is registered without a dataclass gets only the flags that were given."""
    return config_type.from_namespace(cfg) if isinstance(cfg, Namespace) else cfg


@dataclass
class _Config(TranslationConfig):
    left_pad_source: bool = flag(False, "not supported: a prefix must start at position 0")
    source_spm: Optional[str] = flag(None, "SentencePiece model of a source you binarised yourself")
    target_spm: Optional[str] = flag(None, "SentencePiece model of a target you binarised yourself")
    bpe_codes: Optional[str] = flag(
        None, "the codes of a corpus that subword-nmt cut; default: the data folder's file `code`"
    )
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
    """Refuses the task's flags that a simultaneous model cannot work with."""
    if cfg.left_pad_source or cfg.left_pad_target:
        raise InputError("simultaneous models need padding on the right; drop --left-pad-*")
    if cfg.num_batch_buckets:
        raise InputError("--num-batch-buckets is broken in fairseq 0.12.2; leave it out")
    if cfg.consistency < 0:
        raise InputError("--consistency cannot be negative")
    if cfg.target_unit not in (None, "word", "char"):
        raise InputError(f"--target-unit must be word or char, not {cfg.target_unit}")


def policy_options(cfg: Any) -> dict[str, Any]:
    """The policy flags that were given, as keywords of ``translate``."""
    return policies.given({name: getattr(cfg, name) for name in policies.OPTIONS})


def check_training(cfg: Any) -> None:
    """Of the policies' options, only ``--waitk`` says how to train."""
    for name, value in policy_options(cfg).items():
        if name != "waitk":
            raise InputError(f"{policies.OPTIONS[name].flag} does not apply in training")
        policies.OPTIONS[name].check(value)


def check_training_arguments(words: list[str]) -> None:
    """Checks a command line of ``fairseq-train`` without running it."""

    def refuse(message: str) -> NoReturn:
        raise InputError(message.partition(" (choose from")[0])

    parser = options.get_training_parser()
    parser.error = refuse
    options.parse_args_and_arch(parser, ["DATA", "--task", "simul_translation", *words])
