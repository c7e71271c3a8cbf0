"""Scaled dot attention for many queries a sentence."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from simulwait.kernels import at_least_fp32

# cuDNN builds a plan for each shape that it meets, and sentences come in thousands.
_WITHOUT_CUDNN = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor) -> Tensor:
    """torch's ``scaled_dot_product_attention``, whose CPU backward pass takes half of all training
    time on short sentences. There, it is spelled out in fp32."""
    if query.is_cuda:
        with sdpa_kernel(_WITHOUT_CUDNN):
            return functional.scaled_dot_product_attention(query, key, value, allowed)
    if not (query.is_cpu and torch.is_grad_enabled()):
        return functional.scaled_dot_product_attention(query, key, value, allowed)
    with torch.autocast("cpu", enabled=False):
        q, k, v = (at_least_fp32(t.contiguous()) for t in (query, key, value))
        bias = torch.zeros_like(allowed, dtype=q.dtype).masked_fill_(~allowed, -torch.inf)
        weights = torch.add(bias, q @ k.mT, alpha=q.size(-1) ** -0.5).softmax(dim=-1)
        return (weights @ v).to(query.dtype)
