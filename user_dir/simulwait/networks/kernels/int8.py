"""Products with 8-bit factors, by ONNX Runtime."""

import torch
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.networks.kernels.graph import MOST_THREADS, Graph
from simulwait.networks.kernels.products import Product


def int8_product(weight: Tensor, bias: Tensor | None = None, bounded: bool = True) -> Product:
    """``x -> x @ weight.T + bias``. ``bounded`` inputs lie between −1 and 1, as an LSTM's do."""
    if not weight.is_cpu:
        raise InputError("int8 weights run on CPUs only; use bf16 on a GPU")
    graph = Graph(int8=True)
    result = graph.linear(graph.input("x"), weight, bias, bounded=bounded)
    # It stands in for one of torch's products, so it gets as many threads as torch has.
    threads = min(torch.get_num_threads(), MOST_THREADS)
    # A large network has many products, and each would keep the most memory that it ever needed.
    session = graph.session([result], threads, keeps_memory=bounded)
    return lambda x: torch.from_numpy(session.run(None, {"x": x.numpy()})[0])
