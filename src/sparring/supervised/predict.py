"""`predict`: a model's answers for each sample."""

from typing import Any

import pandas as pd

from sparring.devices import choose_device
from sparring.options import EmbedOptions
from sparring.outputs import identity_columns, write_table
from sparring.reading import Data, Location, as_path, read
from sparring.resolver import ModelLike, open_model
from sparring.runtime.decoding import decoder_for
from sparring.storage.guards import check_file
from sparring.supervised.answers import answers_of


def predict(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return each sample's answers, and write them to `out`, a `.csv` or `.parquet` file.

    `options` are the fields of `sparring.options.EmbedOptions`.
    """
    chosen = EmbedOptions(**options)
    if out is not None:
        check_file(as_path(out), (".csv", ".parquet"), chosen.overwrite, model, data, *chosen.inputs())
    opened = open_model(model)
    decoder = decoder_for(opened.decoding())
    samples = read(data, chosen, opened.spec, task=opened.task.kind)
    answers = answers_of(opened, samples, choose_device(chosen.device), per_window=chosen.per_window)
    table = identity_columns(samples.table(chosen.per_window)).join(pd.DataFrame(decoder.columns(answers)))
    if out is not None:
        write_table(as_path(out), [table])
    return table
