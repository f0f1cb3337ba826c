"""`predict`, which imports PyTorch only for a model that needs it."""

from __future__ import annotations  # so that `inspect.signature` needs none of the late imports

import os
from typing import TYPE_CHECKING, Any

from sparring.errors import SparringError
from sparring.runtime.network import Network, OnnxNetwork
from sparring.runtime.options import PredictOptions

if TYPE_CHECKING:
    import pandas as pd

    from sparring.reading import Data, Location
    from sparring.resolver import ModelLike


def predict(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return a row of answers for each sample or, with `events`, each event. `model` may be an exported file.

    They are written to `out`, a `.csv` or `.parquet` file. `options` are the fields of
    `sparring.runtime.options.PredictOptions`.
    """
    from sparring.runtime.predicting import check_output, predict_with

    chosen = PredictOptions(**options)
    chosen.refuse("pcm", "pcm_channels", unless="raw sound on standard input")
    check_output(out, chosen, model, data)
    return predict_with(open_network(model, chosen.device), data, out, chosen)


def open_network(model: ModelLike, device: str) -> Network:
    if isinstance(model, str | os.PathLike) and os.fspath(model).lower().endswith(".onnx"):
        if device not in ("auto", "cpu"):
            raise SparringError("An exported model runs on the CPU. Leave out --device.")
        return OnnxNetwork.load(model)
    from sparring.devices import choose_device
    from sparring.resolver import open_model
    from sparring.supervised.model_network import ModelNetwork

    return ModelNetwork(open_model(model), choose_device(device))
