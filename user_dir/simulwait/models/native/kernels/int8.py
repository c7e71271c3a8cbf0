"""Products with 8-bit factors, by ONNX Runtime."""

import numpy
import onnx
import onnxruntime
import torch
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.models.native.kernels.products import Product

# Without VNNI, two products of 8-bit numbers are summed in 16 bits, so one factor gets only 7.
_LARGEST_WEIGHT, _LARGEST_INPUT = 63, 127

_FIXED_SCALE = """
    rounded = QuantizeLinear(x, step, zero)
    sums = MatMulInteger(rounded, weight, zero)
    floats = Cast<to = 1>(sums)
"""
_SCALE_BY_ROW = """
    sizes = Abs(x)
    largest = ReduceMax<axes = [1]>(sizes)
    scale = Max(largest, tiny)
    shrunk = Div(x, scale)
    rounded = QuantizeLinear(shrunk, step, zero)
    sums = MatMulInteger(rounded, weight, zero)
    small = Cast<to = 1>(sums)
    floats = Mul(small, scale)
"""
_GRAPH = """
<ir_version: 8, opset_import: ["" : 13]>
product (float[rows, inputs] x) => (float[rows, outputs] y) {
    %s
    scaled = Mul(floats, scales)
    y = Add(scaled, bias)
}
"""
_MOST_THREADS = 4  # each product has its own

onnxruntime.disable_telemetry_events()


def int8_product(weight: Tensor, bias: Tensor | None = None, bounded: bool = True) -> Product:
    """``x -> x @ weight.T + bias``. ``bounded`` inputs lie between −1 and 1, as an LSTM's do;
    others are scaled row by row. Either way, a row's result does not depend on its batch."""
    if not weight.is_cpu:
        raise InputError("int8 weights run on CPUs only; use bf16 on a GPU")
    scales = weight.abs().amax(dim=1).clamp_(min=1e-20) / _LARGEST_WEIGHT
    constants = {
        "step": numpy.array(1 / _LARGEST_INPUT, numpy.float32),
        "zero": numpy.array(_LARGEST_INPUT + 1, numpy.uint8),
        "weight": (weight / scales.unsqueeze(1)).round_().to(torch.int8).t().numpy(),
        "scales": (scales / _LARGEST_INPUT).numpy(),
        "bias": (torch.zeros_like(scales) if bias is None else bias).numpy(),
        **({} if bounded else {"tiny": numpy.array(1e-20, numpy.float32)}),
    }
    model = onnx.parser.parse_model(_GRAPH % (_FIXED_SCALE if bounded else _SCALE_BY_ROW))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in constants.items())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(torch.get_num_threads(), _MOST_THREADS)
    options.enable_cpu_mem_arena = bounded  # or each of a large network's would keep its peak
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda x: torch.from_numpy(session.run(["y"], {"x": x.numpy()})[0])
