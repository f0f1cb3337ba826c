"""`embed`: one vector for each sample."""

from typing import Any

import numpy as np

from sparring.analysis.embedding_cache import embeddings_of, writable
from sparring.devices import choose_device
from sparring.options import EmbedOptions
from sparring.outputs import write_embeddings
from sparring.reading import Data, Location, as_path
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_file


def embed(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> np.ndarray:
    """Return the embeddings of `data`, a row for each sample, and write them with their ids to `out`.

    `out` ends in `.npz`, `.parquet` or `.csv`. `options` are the fields of `sparring.options.EmbedOptions`.
    """
    chosen = EmbedOptions(**options)
    if out is not None:
        check_file(as_path(out), (".npz", ".parquet", ".csv"), chosen.overwrite, model, data, *chosen.inputs())
    device = choose_device(chosen.device)
    opened, samples = model_and_samples(model, data, chosen)
    embeddings = embeddings_of(opened, samples, device, per_window=chosen.per_window)
    if out is not None:
        write_embeddings(as_path(out), embeddings, samples.table(chosen.per_window))
    return writable(embeddings)
