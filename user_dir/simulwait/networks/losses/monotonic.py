"""The two expectations that monotonic attention trains on, in fp32."""

import torch
from torch import Tensor

from simulwait.core.tensors import at_least_fp32
from simulwait.networks.losses.lattice import write_probabilities


def expected_alignment(p_choose: Tensor, padding: Tensor | None, eps: float) -> Tensor:
    """Raffel et al. (2017): the probability that a head stops at each source position [B, J, S].

    It starts at position 0, and from where it stood moves on until it chooses to stop.
    """
    p = at_least_fp32(p_choose).clamp(eps, 1 - eps)
    alignment = write_probabilities(p.log(), torch.log1p(-p))
    return alignment.clone() if padding is None else alignment.masked_fill(padding[:, None], 0)


def differentiable_lagging(delays: Tensor, source_lengths: Tensor, padding: Tensor) -> Tensor:
    """DAL (Arivazhagan et al. 2019) of each row of ``delays`` [B, J], padded on the right."""
    lengths = (~padding).sum(dim=1)
    ideal = torch.arange(delays.size(1), device=delays.device) * (source_lengths / lengths)[:, None]
    return (delays - ideal).cummax(dim=1).values.masked_fill(padding, 0).sum(dim=1) / lengths
