"""`export`: a checked ONNX file."""

import copy
from typing import Any

from sparring.extras import need
from sparring.reading import Data, Location, as_path, read
from sparring.resolver import ModelLike, open_model
from sparring.settings import Reading
from sparring.storage.guards import check_file


def export(
    model: ModelLike,
    out: Location,
    *,
    data: Data = None,
    int8: bool = False,
    standalone: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> dict[str, Any]:
    """Write `model` and its preprocessing to the ONNX file `out`, once onnxruntime gives what PyTorch does.

    The answers are compared on `data`. `int8` stores 8-bit weights and, with `data` to calibrate on, computes
    in integers. A `standalone` graph takes a picture's bytes and gives finished answers.
    Returns the file's input and outputs, its `bytes`, and one window's `memory`, `operations` and `latency`.
    """
    chosen = Reading(**reading)
    check_file(as_path(out), (".onnx",), overwrite, model, data, chosen.labels)
    for library in ("onnx", "onnxruntime"):
        need(library, "onnx")
    from sparring.exporting.onnx_file import write_onnx

    opened = copy.deepcopy(open_model(model)).cpu().eval()
    samples = None if data is None else read(data, chosen, opened.spec, task=opened.task.kind)
    return write_onnx(opened, as_path(out), samples, int8, standalone)
