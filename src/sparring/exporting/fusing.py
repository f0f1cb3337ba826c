"""One operator for each of a few common chains of them. A small network's time goes by its number of steps."""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from sparring.exporting.folding import drop_unused


class _Fuser:
    def __init__(self, graph: onnx.GraphProto, shapes: Mapping[str, list[int]]) -> None:
        self._graph, self._shapes = graph, shapes
        self._makers = {name: node for node in graph.node for name in node.output}
        self._stored = {tensor.name: tensor for tensor in graph.initializer}

    def unit_length(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """`F.normalize` of rows."""
        match self._behind(node, 1, "Div", "Clip", "ReduceL2"):
            case [_, clip, length] if length.input[0] == node.input[0] and len(self._shape(node)) == 2:
                if self._constant(length, 1) in ([1], [-1]) and (self._constant(clip, 1) or [1])[0] < 1e-9:
                    return helper.make_node("LpNormalization", node.input[:1], node.output, axis=1)
        return None

    def own_spread(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """Each channel of a series less its mean, over its deviation."""
        below = self._behind(node, 1, "Div", "Sqrt", "Add", "ReduceMean", "Mul", "Sub")
        if not below or not (above := self._behind(below[-1], 1, "Sub", "ReduceMean")):
            return None
        (*_, add, variance, square, centred), mean, shape = below, above[1], self._shape(node)
        linked = {node.input[0], *square.input} == set(centred.output) and mean.input[0] == centred.input[0]
        in_time = len(shape) == 4 and shape[2] == 1 and self._constant(mean, 1) == self._constant(variance, 1) == [3]
        if not (linked and in_time and len(least := self._constant(add, 1)) == 1):
            return None
        names = [f"{node.output[0]}.{part}" for part in ("shift", "gain")]
        for value, name in enumerate(names):
            self._graph.initializer.append(numpy_helper.from_array(np.full(shape[1], value, np.float32), name))
        return helper.make_node("InstanceNormalization", [mean.input[0], *names[::-1]], node.output, epsilon=least[0])

    def sum_of_squares(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        match self._behind(node, 0, "ReduceSum", "Mul"):
            case [_, square] if square.input[0] == square.input[1]:
                fused = helper.make_node("ReduceSumSquare", [square.input[0], *node.input[1:]], node.output)
                fused.attribute.extend(node.attribute)
                return fused
        return None

    def _behind(self, node: onnx.NodeProto, slot: int, *kinds: str) -> list[onnx.NodeProto]:
        """`node`, the maker of its input `slot`, and on by first inputs; if they are of these `kinds`."""
        chain = [node]
        while chain[-1].op_type == kinds[len(chain) - 1]:
            if len(chain) == len(kinds):
                return chain
            if (maker := self._makers.get(chain[-1].input[slot if len(chain) == 1 else 0])) is None:
                break
            chain.append(maker)
        return []

    def _constant(self, node: onnx.NodeProto, slot: int) -> list[float]:
        tensor = self._stored.get(node.input[slot]) if slot < len(node.input) else None
        return [] if tensor is None else numpy_helper.to_array(tensor).ravel().tolist()

    def _shape(self, node: onnx.NodeProto) -> list[int]:
        return self._shapes.get(node.output[0], [])


def fuse(graph: onnx.GraphProto, shapes: Mapping[str, list[int]]) -> None:
    fuser = _Fuser(graph, shapes)
    for node in graph.node:
        if fused := fuser.unit_length(node) or fuser.own_spread(node) or fuser.sum_of_squares(node):
            node.CopyFrom(fused)
    drop_unused(graph)
