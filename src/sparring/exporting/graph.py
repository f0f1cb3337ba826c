"""What an exported file holds: an entrance, the readers' front end, the network, and metadata."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import onnx
from onnx import helper

from sparring.data.text.tokens import tokenizer_of
from sparring.exporting import exits
from sparring.exporting.entrances import Entrance
from sparring.exporting.folding import drop_unused, shorten_names
from sparring.model import Model
from sparring.runtime import network as stored
from sparring.runtime.decoding import decoder_for

_IR_VERSION = 10


def assemble(
    model: Model, entrance: Entrance, front_end: onnx.ModelProto | None, network: onnx.ModelProto, standalone: bool
) -> onnx.ModelProto:
    """The outputs that are not declared stay in the graph, where `Predictor` finds them."""
    graph = onnx.GraphProto(name="sparring", input=entrance.graph.input)
    given = graph.input[0].name
    _append(graph, entrance.graph, "entrance/", {given: given} | ({} if front_end else {"fitted": stored.INPUT}))
    if front_end:
        _append(graph, front_end.graph, "front_end/", {"fitted": "entrance/fitted", "input": stored.INPUT})
    shorten_names(network.graph)
    ends = _append(graph, network.graph, stored.PREFIX, {})
    graph.value_info.extend([*ends.input, *ends.output])
    decoder = decoder_for(model.decoding()) if model.task.has_answers else None
    for name, value in list(zip(model.answer_names, ends.output, strict=True))[: None if standalone else 1]:
        sides = [side.dim_value for side in value.type.tensor_type.shape.dim[1:]]
        graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *sides]))
        if entrance.cuts:
            pool = exits.pooling(sides, decoder.pooling(name) if decoder else "mean")
            _append(graph, pool, f"pool_{name}/", {"each": value.name, "count": "entrance/count", "whole": name})
        else:
            graph.node.append(helper.make_node("Identity", [value.name], [name]))
    if standalone and decoder:
        decoding = exits.decoding(decoder)
        _append(graph, decoding, "exit/", {value.name: value.name for value in (*decoding.input, *decoding.output)})
        graph.output.extend(decoding.output)
    helper.set_metadata_props(graph, {stored.RECORD: json.dumps(_record(model), default=str)})
    opsets = {each.domain: each for part in (front_end, network) if part for each in part.opset_import}
    whole = helper.make_model(graph, opset_imports=opsets.values(), ir_version=_IR_VERSION, producer_name="sparring")
    helper.set_model_props(whole, _metadata(model, entrance))
    return whole


def _append(graph: onnx.GraphProto, part: onnx.GraphProto, prefix: str, links: Mapping[str, str]) -> onnx.GraphProto:
    """Add `part` with `prefix` on its names, except for those that `links` renames. Returns it so named."""
    part = onnx.compose.add_prefix_graph(part, prefix)
    drop_unused(part)
    for index, node in enumerate(part.node):
        node.name = f"{prefix}{index}"
        for names in (node.input, node.output):
            names[:] = [links.get(name.removeprefix(prefix), name) for name in names]
    graph.node.extend(part.node)
    graph.initializer.extend(part.initializer)
    return part


def _record(model: Model) -> dict[str, Any]:
    """What `Predictor` needs beyond the metadata."""
    spec = replace(model.spec, tokenizer=None, reading=replace(model.spec.reading, labels=None))
    facts = {"input": spec.to_json(), "decoding": model.decoding(), "outputs": model.answer_names}
    return {"version": stored.VERSION, **facts}


def _metadata(model: Model, entrance: Entrance) -> dict[str, str]:
    """Only what a caller must do, and the names of the first output's columns. Each value is JSON."""
    facts: dict[str, Any] = {"input": {"kind": model.spec.kind} | entrance.duties}
    if model.task.predicts:
        facts["classes"] = model.classes
    tokenizer = {"tokenizer": tokenizer_of(model.spec).to_str()} if model.spec.tokenizer else {}
    return {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()} | tokenizer
