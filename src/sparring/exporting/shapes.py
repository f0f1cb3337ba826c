"""Removing the arithmetic on shapes that tracing leaves behind, which is most of a small network's steps."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from sparring.extras import need
from sparring.runtime.network import open_session

_REARRANGING = ("Slice", "Reshape", "Expand", "Flatten")


def settle_shapes(network: onnx.ModelProto, examples: Sequence[np.ndarray]) -> dict[str, list[int]]:
    """`examples` differ in their batch size, the only free axis. What is the same for all of them is a constant.

    Returns the shape of each tensor for the first example.
    """
    graph = network.graph
    if has_branches(graph):
        return {}
    runs = _shapes_and_sizes(network, examples)
    results = {value.name for value in graph.output}
    users: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.node:
        for name in node.input:
            users.setdefault(name, []).append(node)

    def alike(first: str, second: str) -> bool:
        return all(first in shapes and shapes[first] == shapes.get(second) for shapes, _ in runs)

    def is_idle(node: onnx.NodeProto) -> bool:
        if node.op_type == "Expand" and all(user.op_type == "Div" for user in users.get(node.output[0], ())):
            return all(
                user.input[0] != node.output[0] and alike(user.input[0], node.output[0])
                for user in users[node.output[0]]
            )
        forwards = (
            node.op_type != "Slice" or len(node.input) < 5 or (runs[0][1].get(node.input[4], np.zeros(1)) > 0).all()
        )
        return node.op_type in _REARRANGING and bool(forwards) and alike(node.input[0], node.output[0])

    for node in [node for node in graph.node if len(node.output) == 1 and node.output[0] not in results]:
        name = node.output[0]
        if name in runs[0][1] and all(np.array_equal(sizes.get(name, []), runs[0][1][name]) for _, sizes in runs):
            node.CopyFrom(
                onnx.helper.make_node("Constant", [], [name], value=numpy_helper.from_array(runs[0][1][name]))
            )
        elif is_idle(node) or (node.op_type == "Concat" and len(node.input) == 1):
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], [name]))
    return runs[0][0]


def has_branches(graph: onnx.GraphProto) -> bool:
    return any(each.HasField("g") for node in graph.node for each in node.attribute)


def _shapes_and_sizes(
    network: onnx.ModelProto, examples: Sequence[np.ndarray]
) -> list[tuple[dict[str, list[int]], dict[str, np.ndarray]]]:
    """For each example, the shape of every tensor, and the values of those that follow from shapes alone."""
    spy = onnx.ModelProto.FromString(network.SerializeToString())
    tensors, sizes = [spy.graph.input[0].name], []
    fixed = {""} | {tensor.name for tensor in spy.graph.initializer}
    for node in network.graph.node:
        if "Sequence" in node.op_type:
            continue
        if node.op_type == "Shape" or fixed.issuperset(node.input):
            fixed.update(node.output)
            sizes += node.output
        else:
            tensors += filter(None, node.output)
    spy.graph.node.extend(onnx.helper.make_node("Shape", [name], [f"{name}.shape"]) for name in tensors)
    del spy.graph.output[:]
    spy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in [*(f"{name}.shape" for name in tensors), *sizes])
    session = open_session(spy.SerializeToString(), 1, graph_optimization_level=optimisation("DISABLE_ALL"))
    runs = []
    for example in examples:
        found = session.run(None, {tensors[0]: example})
        shapes = {name: shape.tolist() for name, shape in zip(tensors, found, strict=False)}
        small = {name: values for name, values in zip(sizes, found[len(tensors) :], strict=True) if values.size <= 8}
        runs.append((shapes, small))
    return runs


def optimisation(level: str) -> object:
    return getattr(need("onnxruntime", "onnx").GraphOptimizationLevel, f"ORT_{level}")
