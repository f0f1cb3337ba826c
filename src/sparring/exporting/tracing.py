"""A PyTorch module as an ONNX graph that is known to give the same outputs."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sparring.errors import SparringError
from sparring.exporting.lstm import traceable
from sparring.extras import need
from sparring.runtime.network import open_session

OPSET = 18
TOLERANCE = 1e-3
"""As a share of the size of PyTorch's output."""
ROWS = "windows"
"""The name of the first axis. A file's own input has a `batch`, of which each sound may give many windows."""
BATCHES = (3, 1, 2, 7)
"""The sizes of the examples: the first is traced, and all are checked."""


@dataclass(frozen=True)
class Signature:
    input: str
    outputs: Sequence[str]
    free_axes: dict[int, str]


class Function(nn.Module):
    """`call`, which returns a tuple of tensors, as a module that owns the weights of `owner`."""

    def __init__(self, call: Callable[[nn.Module, Tensor], tuple[Tensor, ...]], owner: nn.Module | None = None) -> None:
        super().__init__()
        self.call, self.owner = call, owner or nn.Identity()

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return self.call(self.owner, x)


@torch.no_grad()
def traced(function: Function, examples: Sequence[Tensor], signature: Signature) -> onnx.ModelProto:
    """PyTorch's older exporter goes first: it takes a thirtieth of the time of the newer, which can express more."""
    expected = [[output.numpy() for output in function.eval()(x)] for x in examples]

    def difference_of(proto: onnx.ModelProto) -> float:
        session = open_session(proto.SerializeToString())
        found = (session.run(None, {signature.input: x.numpy()}) for x in examples)
        pairs = (pair for each in zip(found, expected, strict=True) for pair in zip(*each, strict=True))
        return float(np.max([gap(*pair) for pair in pairs]))

    with quietly():
        # The older exporter turns on a log that prints its whole graph when it fails.
        with suppress(Exception), mock.patch.object(torch._C, "_jit_set_onnx_log_enabled"):
            if difference_of(proto := _by_script(function, examples[0], signature)) <= TOLERANCE:
                return _finished(proto, expected[0])
        proto = _by_dynamo(function, examples[0], signature)
    if not (difference := difference_of(proto)) <= TOLERANCE:
        raise SparringError(f"The export differs from PyTorch by {difference:.2%}, so it was not written.")
    return _finished(proto, expected[0])


def gap(found: np.ndarray, expected: np.ndarray) -> float:
    if found.shape != expected.shape:
        return float("inf")
    possible = expected > -1e8  # a probe rules out a class that it had no labels for, which must not hide the rest
    return float(np.linalg.norm((found - expected)[possible]) / (np.linalg.norm(expected[possible]) + 1e-3))


def _swap_last_axes(graph: Any, x: Any) -> Any:
    *leading, rows, columns = range(x.type().dim())
    return graph.op("Transpose", x, perm_i=[*leading, columns, rows])


_MISSING_OPERATORS: dict[str, Callable[..., Any]] = {
    "aten::mT": _swap_last_axes,
    "aten::asinh": lambda graph, x: graph.op("Asinh", x),
}


def _by_script(function: Function, example: Tensor, signature: Signature) -> onnx.ModelProto:
    for name, translation in _MISSING_OPERATORS.items():
        torch.onnx.register_custom_op_symbolic(name, translation, OPSET)
    torch.onnx.export(
        function,
        (example,),
        file := io.BytesIO(),  # type: ignore[arg-type]
        input_names=[signature.input],
        output_names=list(signature.outputs),
        opset_version=OPSET,
        dynamic_axes={signature.input: signature.free_axes} | {name: {0: ROWS} for name in signature.outputs},
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


def _by_dynamo(function: Function, example: Tensor, signature: Signature) -> onnx.ModelProto:
    need("onnxscript", "onnx")
    try:
        program = torch.onnx.export(
            traceable(function),
            (example,),
            input_names=[signature.input],
            output_names=list(signature.outputs),
            opset_version=OPSET,
            dynamic_shapes=(dict(signature.free_axes),),
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        raise SparringError(f"ONNX cannot express this model: {str(error.__cause__ or error)[:300]}") from error
    assert program is not None
    return program.model_proto


@contextmanager
def quietly(*more: str) -> Iterator[None]:
    """The exporters log and warn about their own insides."""
    loggers = [logging.getLogger(name) for name in ("torch.onnx", "torch.export", "onnxscript", "onnx_ir", *more)]
    levels = [each.level for each in loggers]
    try:
        for each in loggers:
            each.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)


def _finished(proto: onnx.ModelProto, outputs: list[np.ndarray]) -> onnx.ModelProto:
    """With the outputs' sizes, and without each node's stack trace, which holds paths of the user's machine."""
    graph = proto.graph
    for value, example in zip(graph.output, outputs, strict=True):
        value.CopyFrom(
            onnx.helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, [ROWS, *example.shape[1:]])
        )
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info, *graph.input):
        del part.metadata_props[:]
        part.ClearField("doc_string")
    return proto
