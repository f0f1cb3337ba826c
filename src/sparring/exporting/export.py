"""`export`: a checked ONNX file."""

import copy
from typing import Any

from sparring.exporting.onnx_file import write_onnx
from sparring.reading import Location, as_path
from sparring.resolver import ModelLike, open_model
from sparring.storage.guards import check_file


def export(model: ModelLike, out: Location, *, int8: bool = False, overwrite: bool = False) -> dict[str, Any]:
    """Write `model` and its preprocessing to the ONNX file `out`, once onnxruntime gives what PyTorch does.

    `int8` stores the weights in a quarter of the space. Returns the input's name and shape, and the size.
    """
    check_file(as_path(out), (".onnx",), overwrite, model)
    return write_onnx(copy.deepcopy(open_model(model)).cpu(), as_path(out), int8)
