"""Writing an ONNX file, and checking it against PyTorch."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sparring.devices import seeded
from sparring.errors import SparringError
from sparring.exporting.graph import metadata, whole_graph
from sparring.exporting.lstm import traceable
from sparring.extras import need
from sparring.model import Model
from sparring.storage.files import replacing

_OPSET = 18
_TRACED_BATCH, _CHECKED_BATCHES = 3, (1, 2, 17)
# As shares of the size of PyTorch's output.
_TOLERANCE, _INT8_TOLERANCE = 1e-3, 0.1
_FEWEST_QUANTISED = 256


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter logs and warns about its own insides."""
    loggers = [logging.getLogger(name) for name in ("torch.onnx", "torch.export", "onnxscript", "onnx_ir")]
    levels = [each.level for each in loggers]
    try:
        for each in loggers:
            each.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)


def write_onnx(model: Model, path: Path, int8: bool) -> dict[str, Any]:
    """`model` is on the CPU and ours to change. Nothing is written unless the check passes."""
    onnx, runtime, _ = (need(name, "onnx") for name in ("onnx", "onnxruntime", "onnxscript"))
    runtime.disable_telemetry_events()  # on Windows, or if it was imported earlier
    graph = whole_graph(model).to(memory_format=torch.contiguous_format)
    names = model.modality.input_name, model.task.output_name
    with seeded(torch.device("cpu"), 0):
        traced, *checked = map(model.modality.front_end_example, (_TRACED_BATCH, *_CHECKED_BATCHES))
    free = dict(model.modality.free_axes)
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                traceable(graph),
                (traced,),
                input_names=names[:1],
                output_names=names[1:],
                opset_version=_OPSET,
                dynamic_shapes=(free,),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise SparringError(f"ONNX cannot express this model: {str(error.__cause__ or error)[:300]}") from error
    assert program is not None
    proto = program.model_proto
    _drop_origins(proto.graph)
    if int8:
        _quantise_weights(proto.graph, {tuple(p.shape) for p in model.parameters()}, onnx)
    onnx.helper.set_model_props(proto, metadata(model))
    content = proto.SerializeToString()
    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    with torch.no_grad():
        gap = max(_gap(session.run(None, {names[0]: x.numpy()})[0], graph(x).numpy()) for x in checked)
    if not gap <= (_INT8_TOLERANCE if int8 else _TOLERANCE):
        advice = " Try without --int8." if int8 else ""
        raise SparringError(f"The export differs from PyTorch by {gap:.2%}, so it was not written.{advice}")
    with replacing(path) as partial:
        partial.write_bytes(content)
    shape = [free.get(axis, size) for axis, size in enumerate(traced.shape)]
    return {"input": names[0], "shape": shape, "output": names[1], "bytes": len(content), "difference": gap}


def _gap(found: np.ndarray, expected: np.ndarray) -> float:
    if found.shape != expected.shape:
        return float("inf")
    possible = expected > -1e8  # a probe rules out a class that it had no labels for, which must not hide the rest
    return float(np.linalg.norm((found - expected)[possible]) / (np.linalg.norm(expected[possible]) + 1e-12))


def _drop_origins(graph: Any) -> None:
    """The exporter notes each node's stack trace, with the paths of the user's machine."""
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]


def _quantise_weights(graph: Any, learned: set[tuple[int, ...]], onnx: Any) -> None:
    """Store weights as int8 with a scale for each output. Activations stay float, so no data is needed."""
    to_array, from_array = onnx.numpy_helper.to_array, onnx.numpy_helper.from_array
    for stored in list(graph.initializer):
        weights, name = to_array(stored), stored.name
        if (
            weights.dtype != np.float32
            or weights.size < _FEWEST_QUANTISED
            or weights.ndim < 2
            or weights.shape not in learned
        ):
            continue
        scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True) / 127 + np.float32(1e-30)
        stored.CopyFrom(from_array((weights / scales).round().astype(np.int8), f"{name}.int8"))
        graph.initializer.append(from_array(scales, f"{name}.scales"))
        # Runtimes fold these two when they load the file, so it runs as fast as the float one.
        graph.node.insert(0, onnx.helper.make_node("Mul", [f"{name}.float", f"{name}.scales"], [name]))
        graph.node.insert(0, onnx.helper.make_node("Cast", [stored.name], [f"{name}.float"], to=onnx.TensorProto.FLOAT))
