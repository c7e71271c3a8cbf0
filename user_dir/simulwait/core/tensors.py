"""Two operations on scores that every layer needs."""

import torch
from torch import Tensor


def argmax(scores: Tensor) -> Tensor:
    """The best column of each row. On a CPU, numpy's is ten times as fast as torch's."""
    if scores.is_cpu:
        return torch.from_numpy(at_least_fp32(scores.detach()).numpy().argmax(axis=1))
    return scores.argmax(dim=1)


def at_least_fp32(x: Tensor) -> Tensor:
    """The tensor in fp32, or as it is if it is in fp64."""
    return x if x.dtype == torch.float64 else x.float()
