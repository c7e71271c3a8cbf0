"""``--optimizer fused_adam``: fairseq's Adam flags, on torch's single-pass kernel."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import FairseqAdam, FairseqAdamConfig
from torch import Tensor


@register_optimizer("fused_adam", dataclass=FairseqAdamConfig)
class FusedAdam(FairseqAdam):
    """It differs from ``adam`` only in adding ε after the bias correction, as torch does."""

    def __init__(self, cfg: FairseqAdamConfig, params: Iterable[Tensor]) -> None:
        params = list(params)
        if any(p.element_size() < 4 for p in params):
            # --memory-efficient-fp16: torch's kernel would keep the moments in 16 bits too.
            super().__init__(cfg, params)
            return
        FairseqOptimizer.__init__(self, cfg)
        self._optimizer = torch.optim.AdamW(params, fused=True, **self.optimizer_config)

    @property
    def supports_flat_params(self) -> bool:
        return True

    def _gradients(self) -> list[Tensor]:
        return [p.grad for p in self.params if p.grad is not None]

    def multiply_grads(self, c: float | Tensor) -> None:
        if grads := self._gradients():
            torch._foreach_mul_(grads, c.to(grads[0].device).squeeze() if torch.is_tensor(c) else c)

    def clip_grad_norm(
        self, max_norm: float, aggregate_norm_fn: Callable[..., Any] | None = None
    ) -> Tensor:
        grads = self._gradients()
        if aggregate_norm_fn or not grads or grads[0].dtype != torch.float32:
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        if not grads[0].is_cpu:
            return torch.nn.utils.clip_grad_norm_(list(self.params), max_norm or math.inf)
        # On a CPU a dot product is much quicker than torch.norm, and an `if` costs nothing.
        norm = torch.stack([g.flatten().dot(g.flatten()) for g in grads]).sum().sqrt()
        if 0 < max_norm < norm:
            self.multiply_grads(max_norm / (norm + 1e-6))
        return norm
