"""Imports fairseq's simultaneous example, and patches it. See also docs/fairseq.md."""

import importlib
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Any

import fairseq
import torch
from fairseq.criterions import label_smoothed_cross_entropy_latency_augmented as criterion
from fairseq.modules import FairseqDropout
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from simulwait.networks.kernels.training import quick_dropout
from simulwait.networks.losses.monotonic import differentiable_lagging, expected_alignment

_EXAMPLE = "examples.simultaneous_translation"


def apply() -> None:
    """Registers fairseq's simultaneous models, and puts our patches in place."""
    _import_example()
    layers, attention, maths = (
        sys.modules[f"{_EXAMPLE}.{name}"]
        for name in (
            "modules.monotonic_transformer_layer",
            "modules.monotonic_multihead_attention",
            "utils.monotonic_attention",
        )
    )
    # The original needs a C++ module that is not installed, and that gives no gradient.
    vars(attention)["expected_alignment_from_p_choose"] = expected_alignment
    # It stops training when rounding takes a probability to 1.0000001.
    vars(maths)["prob_check"] = lambda probabilities: None
    # It wants these from SimulEval 1.0.
    criterion.LATENCY_METRICS = {"differentiable_average_lagging": _lagging}
    _around(attention, "learnable_p_choose", _choose_in_fp32)
    _around(attention.MonotonicAttention, "p_choose", _pass_self_once)
    _around(
        attention.MonotonicAttention, "monotonic_attention_process_infer", _pointer_for_each_head
    )
    _around(attention.WaitKAttention, "__init__", _freeze_unused_projections)
    _around(layers.TransformerMonotonicEncoderLayer, "__init__", _freeze_fast_path)
    _around(attention.MonotonicAttention, "_load_from_state_dict", _start_from_stock)
    latency_criterion = criterion.LatencyAugmentedLabelSmoothedCrossEntropyCriterion
    _around(latency_criterion, "compute_latency_loss", _own_variance_weight)
    _around(latency_criterion, "forward", _log_without_graph)
    _around(latency_criterion, "forward", _plain_attention_on_a_cpu)
    for layer in layers.TransformerMonotonicEncoderLayer, layers.TransformerMonotonicDecoderLayer:
        _around(layer, "__init__", _with_quick_dropout)


def _import_example() -> None:
    """It imports itself as ``examples.…``, a name that the user may need for something else."""
    alias = ModuleType("examples")
    alias.__path__ = [str(Path(fairseq.__file__).with_name("examples"))]
    speech = f"{_EXAMPLE}.models.convtransformer_simul_trans"  # cannot be imported
    sys.modules[speech] = ModuleType(speech)
    theirs = sys.modules.get("examples")
    sys.modules["examples"] = alias
    try:
        importlib.import_module(_EXAMPLE)
    finally:
        del sys.modules["examples"]
        if theirs:
            sys.modules["examples"] = theirs


def _around(owner: Any, name: str, patch: Callable[..., Any]) -> None:
    """Calls of ``owner.name`` go to ``patch``, with the original as its first argument."""
    original = getattr(owner, name)
    patched = partial(patch, original)
    setattr(owner, name, wraps(original)(lambda *args, **kwargs: patched(*args, **kwargs)))


def _lagging(delays: Tensor, lengths: Tensor, _: None, target_padding_mask: Tensor) -> Tensor:
    return differentiable_lagging(delays, lengths, target_padding_mask)


def _choose_in_fp32(original: Any, energy: Tensor, *noise: Any) -> Tensor:
    """In 16 bits, a probability above 0.998 is 1."""
    return original(energy.float(), *noise)


def _pass_self_once(_: Any, self: Any, *args: Any) -> Tensor:
    return self.p_choose_from_qk(*args)


def _pointer_for_each_head(
    original: Any, self: Any, query: Tensor, key: Tensor, state: dict[str, Any]
) -> tuple[Tensor, Tensor, Tensor]:
    """With pointers in a row, all heads follow head 0 (fairseq#3892); in a column they do not.

    The soft attention is taken over, since it expects the row. It also blinded a head that
    stands on the first position, which training never does.
    """
    if "head_step" not in self._get_monotonic_buffer(state):
        start = torch.zeros(self.num_heads, 1, dtype=torch.long, device=key.device)
        self._set_monotonic_buffer(state, {"head_step": start})
    soft, self.soft_attention = self.soft_attention, False
    try:
        p_choose, alpha, _ = original(self, query, key, state)
    finally:
        self.soft_attention = soft
    if not soft:
        return p_choose, alpha, alpha.unsqueeze(1)
    ahead = (
        torch.arange(len(key), device=key.device) > self._get_monotonic_buffer(state)["head_step"]
    )
    energy = self.energy_from_qk(query, key, "soft").masked_fill(ahead.unsqueeze(1), -torch.inf)
    return p_choose, alpha, energy.softmax(dim=2)


def _freeze_unused_projections(original: Any, self: Any, args: Any) -> None:
    """Weights without a gradient stop distributed training, and would count as parameters."""
    original(self, args)
    self.k_proj_soft.requires_grad_(False)
    self.q_proj_soft.requires_grad_(False)


def _start_from_stock(
    original: Any, self: Any, weights: dict[str, Tensor], prefix: str, *args: Any
) -> None:
    """A stock Transformer has one attention, which starts both the hard and the soft one."""
    for name, value in self.state_dict().items():
        stock = weights.get(prefix + name.replace("_proj_soft.", "_proj."))
        if name == "energy_bias" or stock is not None:
            weights.setdefault(prefix + name, value if stock is None else stock)
    original(self, weights, prefix, *args)


def _freeze_fast_path(original: Any, self: Any, args: Any) -> None:
    """The fast path, which is switched off, has a second and untrained copy of the weights."""
    original(self, args)
    for copy in self.parameters(recurse=False):
        copy.requires_grad_(False)


def _own_variance_weight(original: Any, self: Any, *args: Any) -> tuple[Tensor, Tensor, Tensor]:
    """``--latency-var-weight`` was ignored, and the average's weight used (fairseq#4247)."""
    _, latency, variance = original(self, *args)
    return self.latency_avg_weight * latency + self.latency_var_weight * variance, latency, variance


def _log_without_graph(original: Any, *args: Any, **kwargs: Any) -> Any:
    """The running averages of the log kept every update's autograd graph alive."""
    loss, size, log = original(*args, **kwargs)
    return loss, size, {k: v.detach() if isinstance(v, Tensor) else v for k, v in log.items()}


def _plain_attention_on_a_cpu(
    original: Any, self: Any, model: Any, sample: Any, **options: Any
) -> Any:
    """There, the fused attention's backward pass takes half of all training in bf16."""
    with sdpa_kernel(SDPBackend.MATH) if sample["target"].is_cpu else nullcontext():
        return original(self, model, sample, **options)


class _QuickDropout(FairseqDropout):
    def forward(self, x: Tensor) -> Tensor:
        return quick_dropout(x, self.p * (self.training or self.apply_during_inference))


def _with_quick_dropout(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
    original(self, *args, **kwargs)
    self.dropout_module = _QuickDropout(self.dropout_module.p, self.dropout_module.module_name)
