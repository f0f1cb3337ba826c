"""Eight-bit networks: integer arithmetic where there is data to calibrate it on, and else only smaller weights."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import Tensor

from sparring.exporting.tracing import quietly
from sparring.extras import need

Shapes = set[tuple[int, ...]]

_FEWEST_STORED = 256
_LAYERS = ("Conv", "Gemm", "MatMul")
_BETWEEN = ("Relu", "MaxPool")


def shapes_of(weights: Iterable[Tensor]) -> Shapes:
    """An exporter renames weights and may transpose a matrix, so they are known by their shapes."""
    shapes = {tuple(each.shape) for each in weights if each.ndim > 1}
    return shapes | {shape[::-1] for shape in shapes if len(shape) == 2}


def with_integer_arithmetic(
    network: onnx.ModelProto, batches: Iterable[np.ndarray], learned: Shapes
) -> onnx.ModelProto:
    """Layers with weights of the `learned` shapes take 8-bit inputs. The pooling between them is in integers too."""
    quantization = need("onnxruntime.quantization", "onnx")

    class Batches(quantization.CalibrationDataReader):  # type: ignore[name-defined]
        feeds: Iterator[dict[str, np.ndarray]] = ({"input": batch} for batch in batches)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    with tempfile.TemporaryDirectory() as folder, quietly(logging.root.name):
        quantization.quantize_static(
            network,
            path := Path(folder, "integers.onnx"),
            Batches(),
            nodes_to_quantize=_integer_nodes(network.graph, learned),
            per_channel=True,
            reduce_range=True,  # without it, sums overflow on x86 processors that lack VNNI
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(path)


def _integer_nodes(graph: onnx.GraphProto, learned: Shapes) -> list[str]:
    weights = {tensor.name for tensor in graph.initializer if tuple(tensor.dims) in learned}
    names, integers = [], set[str]()
    for node in graph.node:
        is_layer = node.op_type in _LAYERS and node.input[1] in weights
        if is_layer or (node.op_type in _BETWEEN and node.input[0] in integers):
            names.append(node.name)
            integers.update(node.output)
    return names


def store_compactly(graph: onnx.GraphProto, learned: Shapes) -> None:
    """Store the float weights that are left in 8 bits if they were `learned`, and else in 16.

    Runtimes turn them back when they load the file, so it runs as fast as before.
    """
    for stored in list(graph.initializer):
        weights, name = numpy_helper.to_array(stored), stored.name
        if weights.dtype != np.float32 or weights.size < _FEWEST_STORED:
            continue
        if weights.shape in learned:
            scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True) / 127 + np.float32(1e-30)
            stored.CopyFrom(numpy_helper.from_array((weights / scales).round().astype(np.int8), f"{name}.small"))
            graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
            graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.scales"], [name]))
        elif weights.ndim > 1 and 0.01 < np.abs(weights).max() < np.finfo(np.float16).max:
            stored.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.small"))
        else:
            continue
        restored = f"{name}.float" if weights.shape in learned else name
        graph.node.insert(0, helper.make_node("Cast", [stored.name], [restored], to=onnx.TensorProto.FLOAT))
