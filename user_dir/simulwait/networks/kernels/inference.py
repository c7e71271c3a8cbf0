"""The tuned kernels for decoding. A streaming step's time goes into reading the weights."""

from collections.abc import Callable
from copy import copy
from functools import reduce
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from simulwait.core.errors import InputError
from simulwait.networks.kernels import Kernels, Prefixes, cell, products
from simulwait.text.symbols import PAD

WEIGHT_TYPES = ("fp32", "bf16", "int8")
_FEW_ROWS = 4  # up to here the number of operations counts, and the plain ones are fewer
_LARGEST_TABLE = 2**24  # numbers; the paper's size needs half of that

Model = TypeVar("Model", bound=nn.Module)


class InferenceKernels(Kernels):
    """Only the matrices take the type ``weights``. States and sums stay in fp32.

    There is no dropout.
    """

    def __init__(self, weights: str) -> None:
        if weights not in WEIGHT_TYPES:
            raise InputError(f"weights must be one of {', '.join(WEIGHT_TYPES)}, not {weights!r}")
        self.weights = weights

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
        weight, bias = weight.detach(), None if bias is None else bias.detach()
        if self.weights == "int8":
            from simulwait.networks.kernels.int8 import int8_product

            return int8_product(weight, bias)
        if self.weights == "bf16":
            product = products.packed(weight.bfloat16(), None if bias is None else bias.bfloat16())
            return lambda x: product(x.bfloat16()).float()
        return products.packed(weight, bias, lasting=True)

    def embedded_linear(
        self, table: Tensor, weight: Tensor, bias: Tensor, dropout: float = 0.0
    ) -> Callable[..., Tensor]:
        """Each type's embedding is multiplied once, here, unless the results would be too many."""
        table, weight, width = table.detach(), weight.detach(), table.size(1)
        own = products.packed(weight[:, :width].contiguous(), bias.detach())
        rest = self.linear(weight[:, width:].contiguous())
        if len(table) * len(weight) > _LARGEST_TABLE:
            return lambda tokens, *others: rest(torch.cat(others, 1)).add_(own(table[tokens]))
        known = own(table)
        return lambda tokens, *others: rest(torch.cat(others, 1)).add_(
            known.index_select(0, tokens)
        )

    def distinct_prefixes(self, tokens: Tensor) -> list[Prefixes]:
        """Sentences that begin alike share that work, and all padding counts as one prefix."""
        if len(tokens) == 1 or not tokens.is_cpu:  # a GPU would have to wait for the host
            return super().distinct_prefixes(tokens)
        found, of_row, types = [], torch.zeros_like(tokens[:, 0]), int(tokens.max()) + 1
        for column in tokens.unbind(dim=1):
            keys, of_row = (of_row * types * (column != PAD) + column).unique(return_inverse=True)
            found.append(Prefixes(keys % types, keys // types, of_row))
        return found

    def dropout(self, x: Tensor, p: float) -> Tensor:
        return x

    def tanh(self, x: Tensor) -> Tensor:
        return cell.tanh(x) if x.is_cpu and len(x) > _FEW_ROWS else x.tanh()

    def cell(self, gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        if gates.is_cuda:
            return cell.cuda_cell(gates, c)
        return cell.forward_(gates, c)[:2] if len(gates) > _FEW_ROWS else super().cell(gates, c)


def _packed_linear(layer: nn.Linear) -> products.Product:
    product = InferenceKernels("fp32").linear(layer.weight, layer.bias)
    width = layer.in_features

    def linear(x: Tensor) -> Tensor:
        if x.numel() == width:  # one row, in whatever shape
            return product(x)
        return product(x.reshape(-1, width)).view(*x.shape[:-1], -1)

    return linear


def _bare(module: nn.Module) -> Any:
    """A layer as a plain function."""
    if isinstance(module, nn.Linear):
        return _packed_linear(module)
    if isinstance(module, nn.LayerNorm):
        arguments = module.normalized_shape, module.weight, module.bias, module.eps
        return lambda x: torch.layer_norm(x, *arguments)
    if isinstance(module, nn.ReLU):
        return torch.relu
    if isinstance(module, nn.Sequential):
        layers = [_bare(layer) for layer in module]
        return lambda x: reduce(lambda y, layer: layer(y), layers, x)
    return with_packed_linears(module)


def with_packed_linears(model: Model) -> Model:
    """A copy that can only decode. It shares all weights but those of the ``nn.Linear`` layers.

    A streaming step has so little to compute that ``nn.Module``'s own work would be felt.
    """
    twin = copy(model)
    children = {name: _bare(child) for name, child in model.named_children()}
    vars(twin).update(children, _modules=children)  # as attributes, they bypass __getattr__
    return twin
