"""The tuned kernels for decoding. A streaming step's time goes into reading the weights."""

from collections.abc import Callable

from torch import Tensor

from simulwait.errors import InputError
from simulwait.kernels import Kernels, cell, products

WEIGHT_TYPES = ("fp32", "bf16", "int8")


class InferenceKernels(Kernels):
    """Only the matrices take the type ``weights``. States and sums stay in fp32."""

    def __init__(self, weights: str) -> None:
        if weights not in WEIGHT_TYPES:
            raise InputError(f"weights must be one of {', '.join(WEIGHT_TYPES)}, not {weights!r}")
        self.weights = weights

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
        weight, bias = weight.detach(), None if bias is None else bias.detach()
        if self.weights == "int8":
            return products.int8(weight, bias)
        if self.weights == "bf16":
            product = products.packed(weight.bfloat16(), None if bias is None else bias.bfloat16())
            return lambda x: product(x.bfloat16()).float()
        return products.packed(weight, bias, lasting=True)

    def cell(self, gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        if gates.is_cuda:
            return cell.cuda_cell(gates, c)
        # For one sentence the number of operations counts, and the plain cell has fewer.
        return cell.forward(gates, c)[:2] if len(gates) > 4 else super().cell(gates, c)
