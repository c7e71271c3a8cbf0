"""Writes an ONNX graph an operation at a time, and opens it in ONNX Runtime."""

from functools import cache
from typing import Any

import numpy
import onnx
import onnxruntime
import torch
from onnx import helper
from torch import Tensor, nn

_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
_DOMAINS = dict.fromkeys(
    ["FusedMatMul", "MatMulIntegerToFloat", "MultiHeadAttention"], "com.microsoft"
)
_LARGEST_EMBEDDED = 2**10  # numbers in a constant; a graph's file may not pass 2 GB
_LEAST_SILU, _SILU_ZERO = -0.28, 24  # its minimum, and the 8-bit number that stands for its 0
MOST_THREADS = 4  # unless the user asks for more; one pass is too small to share further

onnxruntime.disable_telemetry_events()


class Graph:
    """An ONNX graph that is being written.

    A call adds an operation, and returns its result's name. An input that is no name is a
    constant. With ``int8``, ``linear`` multiplies 8-bit numbers.
    """

    def __init__(self, int8: bool = False) -> None:
        self._int8 = int8
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[str, numpy.ndarray] = {}

    def input(self, name: str, kind: type = numpy.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(numpy.dtype(kind))
        self._inputs.append(helper.make_tensor_value_info(name, element, None))
        return name

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = numpy.asarray(value.detach() if isinstance(value, Tensor) else value)
        array = array.astype(numpy.float32 if array.dtype.kind == "f" else array.dtype, order="C")
        self._constants[name := f"constant{len(self._constants)}"] = array
        return name

    def several(self, operation: str, inputs: Any, results: int, **attributes: Any) -> list[str]:
        names = [f"{operation}{len(self._nodes)}.{n}" for n in range(results)]
        attributes["domain"] = _DOMAINS.get(operation)
        self._nodes.append(
            helper.make_node(operation, map(self._name, inputs), names, **attributes)
        )
        return names

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        return self.several(operation, inputs, 1, **attributes)[0]

    def split(self, x: str, parts: int, axis: int) -> list[str]:
        return self.several("Split", [x], parts, axis=axis, num_outputs=parts) if parts > 1 else [x]

    def norm(self, layer: Any, x: str) -> str:
        """A layer norm, T5's kind without a mean, or none."""
        if isinstance(layer, nn.LayerNorm):
            return self("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)
        if layer is None:
            return x
        return self("SimplifiedLayerNormalization", x, layer.weight, epsilon=layer.variance_epsilon)

    def linear(
        self,
        x: str,
        weight: Tensor,
        bias: Tensor | None = None,
        signed: bool = True,
        bounded: bool = False,
    ) -> str:
        """``x @ weight.T + bias``. For 8 bits each row of ``x`` gets a scale of its own, so that
        its result does not depend on its batch, unless all are ``bounded`` by 1."""
        zero = 128 if signed else 0
        if not self._int8:
            y = self("MatMul", x, weight.T)
        elif bounded:
            y = self._product(x, weight, zero, _largest_weight())
        else:
            size = self("Max", self("ReduceMax", self("Abs", x) if signed else x, [1]), 1e-20)
            y = self._product(self("Div", x, size), weight, zero, _largest_weight())
            y = self("Mul", y, size)
        return self._with_bias(y, bias)

    def linear_of_silu(self, x: str, weight: Tensor, bias: Tensor) -> str:
        """``linear`` of ``silu(x)``. That is never far below zero, so nearly all the 8-bit numbers
        are given to its positive values, which halves the rounding error."""
        x = self("Mul", x, self("Sigmoid", x))
        if not self._int8:
            return self.linear(x, weight, bias)
        least_size = -_LEAST_SILU * (255 - _SILU_ZERO) / _SILU_ZERO
        size = self("Max", self("ReduceMax", x, [1]), least_size)
        y = self._product(self("Div", x, size), weight, _SILU_ZERO, _largest_weight())
        return self._with_bias(self("Mul", y, size), bias)

    def _with_bias(self, y: str, bias: Tensor | None) -> str:
        return y if bias is None or not bias.any() else self("Add", y, bias)

    def rows(self, table: Tensor, numbers: str) -> str:
        """Looks up embeddings."""
        if not self._int8:
            return self("Gather", table, numbers)
        whole, scales = _rounded(table, 127)
        chosen = self("Cast", self("Gather", whole, numbers), to=onnx.TensorProto.FLOAT)
        return self("Mul", chosen, self("Gather", scales.unsqueeze(1), numbers))

    def _product(self, x: str, weight: Tensor, zero: int, largest: int) -> str:
        """``x`` is at most 1, and ``zero`` is the 8-bit number that stands for 0."""
        step, zero_point = 1 / (255 - zero), numpy.uint8(zero)
        whole, scales = _rounded(weight, largest)
        rounded = self("QuantizeLinear", x, step, zero_point)
        return self("MatMulIntegerToFloat", rounded, whole.T, step, scales, zero_point)

    def session(self, outputs: list[str], threads: int = 1, keeps_memory: bool = True) -> Any:
        options, constants, values = onnxruntime.SessionOptions(), [], {}
        for name, array in self._constants.items():
            if array.size <= _LARGEST_EMBEDDED:
                constants.append(onnx.numpy_helper.from_array(array, name))
                continue
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            stub = onnx.TensorProto(name=name, data_type=kind, dims=array.shape)
            stub.data_location = onnx.TensorProto.EXTERNAL
            stub.external_data.add(key="location", value=name)
            constants.append(stub)
            values[name] = onnxruntime.OrtValue.ortvalue_from_numpy(array)
        if values:
            options.add_external_initializers(list(values), list(values.values()))
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "graph", self._inputs, results, constants)
        model = helper.make_model(graph, opset_imports=_OPSETS, ir_version=9)
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena, options.enable_mem_pattern = keeps_memory, False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


def _rounded(weight: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Whole numbers, and the scale of each row."""
    scales = weight.abs().amax(dim=1).clamp_(min=1e-20) / largest
    return (weight / scales.unsqueeze(1)).round_().to(torch.int8), scales


@cache
def _largest_weight() -> int:
    """Without VNNI, two products of 8-bit numbers are summed in 16 bits, so one factor gets 7."""
    graph, ones = Graph(), torch.ones(64, 64)
    session = graph.session([graph._product(graph.input("x"), ones, 0, 127)])
    return 127 if numpy.allclose(session.run(None, {"x": ones.numpy()})[0], 64) else 63
