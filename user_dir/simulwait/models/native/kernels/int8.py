"""Products with 8-bit factors, by ONNX Runtime."""

import torch
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.models.native.kernels.graph import Graph
from simulwait.models.native.kernels.products import Product


def int8_product(weight: Tensor, bias: Tensor | None = None, bounded: bool = True) -> Product:
    """``x -> x @ weight.T + bias``. ``bounded`` inputs lie between −1 and 1, as an LSTM's do."""
    if not weight.is_cpu:
        raise InputError("int8 weights run on CPUs only; use bf16 on a GPU")
    graph = Graph(int8=True)
    result = graph.linear(graph.input("x"), weight, bias, bounded=bounded)
    # Each of a large network's many products would keep its peak.
    session = graph.session([result], keeps_memory=bounded)
    return lambda x: torch.from_numpy(session.run(None, {"x": x.numpy()})[0])
