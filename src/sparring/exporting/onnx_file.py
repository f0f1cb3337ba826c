"""Writing an ONNX file, and checking it against PyTorch."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sparring.analysis.latency import operations
from sparring.data import Samples
from sparring.devices import CPU, seeded
from sparring.errors import SparringError
from sparring.exporting import costs, integers
from sparring.exporting.entrances import Entrance, entrance_for
from sparring.exporting.folding import share_equal_weights, simplified
from sparring.exporting.fusing import fuse
from sparring.exporting.graph import assemble
from sparring.exporting.shapes import settle_shapes
from sparring.exporting.tracing import BATCHES, ROWS, TOLERANCE, Function, Signature, gap, traced
from sparring.model import Model
from sparring.runtime.batches import batches_of, check_shape
from sparring.runtime.decoding import decoder_for
from sparring.runtime.network import OnnxNetwork
from sparring.storage.files import replacing

_CALIBRATED, _CHECKED = 256, 512
_INT8_TOLERANCE = 0.1
_LEAST_AGREEMENT = {"agreement": 95.0, "unknown_agreement": 90.0}


@torch.no_grad()
def write_onnx(model: Model, path: Path, samples: Samples | None, int8: bool, standalone: bool) -> dict[str, Any]:
    """`model` is on the CPU and ours to change. Nothing is written unless the checks pass."""
    model.to(memory_format=torch.contiguous_format)
    entrance = entrance_for(model.spec, model.modality.input_name, standalone)
    front_end, examples = _front_end(model, entrance)
    answers = Function(lambda owner, x: tuple(owner.answers(x).values()), model)  # type: ignore[operator]
    floats = traced(answers, examples, Signature("input", model.answer_names, model.modality.free_axes | {0: ROWS}))
    shapes = settle_shapes(floats, [x.numpy() for x in examples[:3]]) if len(model.modality.free_axes) == 1 else {}
    floats = simplified(floats)
    fuse(floats.graph, shapes)
    calibration, checked = _batches(samples, model) if samples else ([], [x.numpy() for x in examples])
    network = _in_eight_bits(floats, model, calibration) if int8 else floats
    whole = assemble(model, entrance, front_end, network, standalone)
    content = whole.SerializeToString()
    figures = _compared(OnnxNetwork(content), model, checked, real=samples is not None)
    _require_close(figures, int8)
    window, running = examples[BATCHES.index(1)], network.SerializeToString()
    figures |= {
        "bytes": len(content),
        "memory": costs.working_memory(running, window.numpy()),
        "operations": round(operations(answers, window)),
        "latency": costs.latency(running, window.numpy()),
    }
    if int8:
        figures |= {"float_latency": costs.latency(floats.SerializeToString(), window.numpy())}
    with replacing(path) as partial:
        partial.write_bytes(content)
    given, outputs = whole.graph.input[0], [value.name for value in whole.graph.output]
    shape = [side.dim_param or side.dim_value for side in given.type.tensor_type.shape.dim]
    return {"input": given.name, "shape": shape, "output": outputs[0], "outputs": outputs, **figures}


def _front_end(model: Model, entrance: Entrance) -> tuple[onnx.ModelProto | None, list[Tensor]]:
    """Its graph, unless it does nothing, and examples of what it gives the network."""
    module = model.modality.front_end()
    with seeded(CPU, 0):
        examples = list(map(model.modality.front_end_example, BATCHES))
    if isinstance(module, nn.Identity):
        return None, examples
    signature = Signature("fitted", ["input"], {0: ROWS, 1: "length"} if entrance.cuts else {0: ROWS})
    longer = [examples[-2].repeat(1, 2)[:, :-77]] if entrance.cuts else []
    graph = traced(Function(lambda owner, x: (owner(x),), module), examples + longer, signature)
    return graph, list(map(module, examples))


def _batches(samples: Samples, model: Model) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Windows to calibrate on, and others to check on."""
    check_shape(samples.spec.shape, model.spec)
    rows = np.random.default_rng(0).permutation(len(samples))[: _CALIBRATED + _CHECKED]
    first = min(_CALIBRATED, (len(rows) + 1) // 2)
    calibration, checked = (
        [batch for _, batch in batches_of(samples, np.sort(part))] for part in np.split(rows, [first])
    )
    return calibration, checked or calibration


def _in_eight_bits(floats: onnx.ModelProto, model: Model, calibration: list[np.ndarray]) -> onnx.ModelProto:
    # A fixed first layer for pictures is as tolerant as a learned one; the fixed features of series are not.
    layers = [*model.encoder.parameters(), *(each for each in model.encoder.buffers() if each.ndim == 4)]
    network = onnx.ModelProto.FromString(floats.SerializeToString())
    if calibration:
        network = integers.with_integer_arithmetic(network, calibration, integers.shapes_of(layers))
    share_equal_weights(network.graph)
    integers.store_compactly(network.graph, integers.shapes_of(model.parameters()))
    return network


def _compared(network: OnnxNetwork, model: Model, batches: Iterable[np.ndarray], real: bool) -> dict[str, Any]:
    """How far the outputs differ and, on `real` samples, how often the answers are the same."""
    pairs = [
        (network.run(batch), {name: values.numpy() for name, values in model.answers(torch.from_numpy(batch)).items()})
        for batch in batches
    ]
    found, expected = (
        {name: np.concatenate([arrays[name] for arrays in side]) for name in model.answer_names}
        for side in zip(*pairs, strict=True)
    )
    ours, theirs = (arrays[model.answer_names[0]] for arrays in (found, expected))
    ours, theirs = (model.task.on_own_scale(each, theirs) for each in (ours, theirs))
    figures: dict[str, Any] = {"difference": gap(ours, theirs)}
    if real:
        figures["samples"] = len(ours)
    if real and model.task.has_answers:
        columns = [decoder_for(model.decoding()).columns(arrays) for arrays in (found, expected)]
        for column, name in (("class", "agreement"), ("unknown", "unknown_agreement")):
            if column in columns[0]:
                figures[name] = round(100 * float(np.mean(columns[0][column] == columns[1][column])), 2)
    return figures


def _require_close(figures: dict[str, Any], int8: bool) -> None:
    refusal = "so it was not written." + " Try without --int8." * int8
    for name, least in _LEAST_AGREEMENT.items():
        if figures.get(name, least) < least:
            changed = f"{100 - figures[name]:.1f}% of {figures['samples']} answers"
            raise SparringError(f"The export changes {changed}, {refusal}")
    if not (int8 and "agreement" in figures) and not figures["difference"] <= (_INT8_TOLERANCE if int8 else TOLERANCE):
        raise SparringError(f"The export differs from PyTorch by {figures['difference']:.2%}, {refusal}")
