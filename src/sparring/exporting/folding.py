"""Rewriting a traced network so that it does the same in fewer steps."""

import hashlib
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from sparring.exporting.shapes import has_branches, optimisation
from sparring.runtime.network import open_session


def simplified(network: onnx.ModelProto) -> onnx.ModelProto:
    """With constants worked out once, here, and not each time that the file is opened."""
    _fold_normalisation(network.graph)
    with tempfile.TemporaryDirectory() as folder:
        # The basic level keeps to standard operators, which every runtime has.
        level, path = optimisation("ENABLE_BASIC"), str(Path(folder, "simple.onnx"))
        open_session(network.SerializeToString(), 1, graph_optimization_level=level, optimized_model_filepath=path)
        simple = onnx.load(path)
    del simple.opset_import[:]
    simple.opset_import.extend(network.opset_import)
    share_equal_weights(simple.graph)
    return simple


def share_equal_weights(graph: onnx.GraphProto) -> None:
    """A network that also sees the mirror image uses its weights twice."""
    firsts: dict[tuple[int, tuple[int, ...], bytes], str] = {}
    names = {
        each.name: firsts.setdefault(
            (each.data_type, tuple(each.dims), hashlib.sha256(each.raw_data).digest()), each.name
        )
        for each in graph.initializer
        if each.raw_data
    }
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    drop_unused(graph)


def _fold_normalisation(graph: onnx.GraphProto) -> None:
    """Turn convolution, pooling, normalisation and ReLU into convolution, ReLU and pooling.

    A rising function and a maximum can swap places. Runtimes then fuse the first two, also in integers.
    """
    stored = {tensor.name: tensor for tensor in graph.initializer}
    aliases = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Identity"}
    stored |= {alias: stored[name] for alias, name in aliases.items() if name in stored}
    users = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            users[name].append(node)
    outputs = {value.name for value in graph.output}
    for conv in [node for node in graph.node if node.op_type == "Conv" and len(node.input) == 2]:
        chain = [conv]
        while len(chain) < 4 and len(users[link := chain[-1].output[0]]) == 1 and link not in outputs:
            chain += users[link]
        if [node.op_type for node in chain] != ["Conv", "MaxPool", "BatchNormalization", "Relu"]:
            continue
        _, pool, norm, relu = chain
        if not set(names := [conv.input[1], *norm.input[1:]]) <= stored.keys():
            continue
        weights, gain, shift, mean, variance = (numpy_helper.to_array(stored[name]) for name in names)
        gain = gain / np.sqrt(variance + next((each.f for each in norm.attribute if each.name == "epsilon"), 1e-5))
        if gain.min() <= 0:
            continue
        folded = (weights.T * gain).T, shift - gain * mean
        conv.input[1:] = [f"{names[0]}.folded", f"{names[0]}.shift"]
        for name, values in zip(conv.input[1:], folded, strict=True):
            if name not in stored:
                graph.initializer.append(stored.setdefault(name, numpy_helper.from_array(values, name)))
        between, last = pool.output[0], relu.output[0]
        relu.CopyFrom(pool)
        relu.input[0], relu.output[0] = between, last
        pool.CopyFrom(onnx.helper.make_node("Relu", conv.output, [between], name=norm.name))
    del graph.value_info[:]
    drop_unused(graph)


def drop_unused(graph: onnx.GraphProto) -> None:
    """Remove the nodes and weights that no output depends on."""
    needed = {value.name for value in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed |= _inputs_of(graph.node[index])
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]


def shorten_names(graph: onnx.GraphProto) -> None:
    """The exporter's names for values can outweigh a small network's weights."""
    if has_branches(graph):
        return
    short = {"": ""} | {value.name: value.name for value in (*graph.input, *graph.output)}
    for tensor in graph.initializer:
        tensor.name = short.setdefault(tensor.name, str(len(short)))
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [short.setdefault(name, str(len(short))) for name in names]
    del graph.value_info[:]


def _inputs_of(node: onnx.NodeProto) -> set[str]:
    """With those that the branches of an `If` or a `Loop` take from outside."""
    return set(node.input).union(*(_inputs_of(inner) for each in node.attribute for inner in each.g.node))
