"""The network inside an exported file.

A file also holds the steps that a caller in another language needs, such as resizing. Here the readers
take those steps, exactly as they do for PyTorch, so only the network between them is run.
"""

import json
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from sparring.data.spec import InputSpec
from sparring.errors import SparringError
from sparring.extras import need
from sparring.progress import progress
from sparring.runtime.batches import batches_of, check_shape

if TYPE_CHECKING:
    from sparring.data import Samples

PREFIX = "network/"
"""Of the names of the network's nodes, input and outputs."""
INPUT = PREFIX + "input"
RECORD, VERSION = "sparring", 1

# The few fields of ONNX's schema that are needed; the `onnx` package is large. Others pass through unread.
_SCHEMA: dict[str, list[tuple[str, int, str | None]]] = {
    "Named": [("name", 1, None)],
    "Node": [("name", 3, None)],
    "Entry": [("key", 1, None), ("value", 2, None)],
    "Graph": [
        ("node", 1, "Node"),
        ("input", 11, "Named"),
        ("output", 12, "Named"),
        ("value_info", 13, "Named"),
        ("metadata_props", 16, "Entry"),
    ],
    "Model": [("graphs", 7, "Graph"), ("metadata_props", 14, "Entry")],
}


class Network(Protocol):
    """What a `Predictor` runs: an exported file or, for `sparring.predict`, a PyTorch model."""

    spec: InputSpec
    decoding: dict[str, Any]

    def run(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        """The named outputs for windows as the readers give them."""

    def run_all(self, samples: Samples) -> dict[str, np.ndarray]:
        """The same, with a row for each window of `samples`."""


class OnnxNetwork:
    def __init__(self, content: bytes, threads: int | None = None) -> None:
        model = _model_class().FromString(content)
        record = _entries(model.graphs[0].metadata_props).get(RECORD) if model.graphs else None
        if record is None:
            raise SparringError("it was not written by this version's `sparring export`; export the model again")
        facts = json.loads(record)
        if facts["version"] > VERSION:
            raise SparringError("it needs a newer Sparring")
        self.spec = InputSpec.from_json(facts["input"] | {"tokenizer": _entries(model.metadata_props).get("tokenizer")})
        self.decoding: dict[str, Any] = facts["decoding"]
        self._names: list[str] = facts["outputs"]
        self._outputs = [PREFIX + name for name in self._names]
        _keep_network(model.graphs[0], self._outputs)
        content = model.SerializeToString()
        del model  # so that the session can use its memory
        self.session = open_session(content, threads)

    @classmethod
    def load(cls, file: str | os.PathLike[str], threads: int | None = None) -> OnnxNetwork:
        path = Path(file).expanduser()
        if not path.is_file():
            raise SparringError(f"There is no file {path}.")
        need("onnxruntime", "onnx")
        try:
            return cls(path.read_bytes(), threads)
        except Exception as error:  # protobuf's and onnxruntime's errors share no narrower base
            raise SparringError(f"{path} cannot be run: {str(error)[:300]}.") from error

    def run(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self.session.run(self._outputs, {INPUT: batch}), strict=True))

    def run_all(self, samples: Samples) -> dict[str, np.ndarray]:
        check_shape(samples.spec.shape, self.spec)
        arrays: dict[str, np.ndarray] = {}
        done = 0
        with progress("Running the model") as show:
            for rows, batch in batches_of(samples, np.arange(len(samples))):
                for name, values in self.run(batch).items():
                    if name not in arrays:
                        arrays[name] = np.empty((len(samples), *values.shape[1:]), values.dtype)
                    arrays[name][rows] = values
                show(done := done + len(rows), len(samples))
        return arrays


def open_session(content: bytes, threads: int | None = None, **settings: Any) -> Any:
    runtime = need("onnxruntime", "onnx")
    runtime.disable_telemetry_events()  # on Windows, or if it was imported earlier
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # it raises its errors too
    options.intra_op_num_threads = threads or 0
    # Threads that spin between windows would keep a core busy for as long as a stream lasts.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for name, value in settings.items():
        setattr(options, name, value)
    return runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"], enable_fallback=False)


def _keep_network(graph: Any, outputs: list[str]) -> None:
    for index in reversed(range(len(graph.node))):
        if not graph.node[index].name.startswith(PREFIX):
            del graph.node[index]
    described = {value.name: value for value in graph.value_info}
    for ends, names in ((graph.input, [INPUT]), (graph.output, outputs)):
        del ends[:]
        ends.extend(described[name] for name in names)
    del graph.value_info[:]


def _entries(entries: Iterable[Any]) -> dict[str, str]:
    return {entry.key: entry.value for entry in entries}


@cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="graph.proto")
    for message, fields in _SCHEMA.items():
        added = file.message_type.add(name=message).field
        for name, number, inner in fields:
            label, kind = (
                (kinds.LABEL_REPEATED, kinds.TYPE_MESSAGE) if inner else (kinds.LABEL_OPTIONAL, kinds.TYPE_STRING)
            )
            added.add(name=name, number=number, label=label, type=kind, type_name=inner)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
