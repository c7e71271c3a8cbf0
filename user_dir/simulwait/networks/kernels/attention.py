"""Scaled dot attention for many queries a sentence."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from simulwait.core.tensors import at_least_fp32

# cuDNN builds a plan for each shape that it meets, and sentences come in thousands.
_WITHOUT_CUDNN = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def as_bias(allowed: Tensor, like: Tensor) -> Tensor:
    """Where the queries may look [B, N, S], as a term of every head's scores [B, 1, N, S]."""
    return torch.where(allowed, 0.0, -torch.inf).to(like.dtype).unsqueeze(1)


def attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """torch's ``scaled_dot_product_attention``, whose CPU backward pass takes half of all training
    time on short sentences. There, it is spelled out in fp32."""
    if query.is_cuda:
        with sdpa_kernel(_WITHOUT_CUDNN):
            return functional.scaled_dot_product_attention(query, key, value, bias)
    if not (query.is_cpu and torch.is_grad_enabled()):
        return functional.scaled_dot_product_attention(query, key, value, bias)
    with torch.autocast("cpu", enabled=False):
        q, k, v = (at_least_fp32(t.contiguous()) for t in (query, key, value))
        weights = torch.add(bias, q @ k.mT, alpha=q.size(-1) ** -0.5).softmax(dim=-1)
        return (weights @ v).to(query.dtype)
