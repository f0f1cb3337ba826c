"""`audit`: likely label mistakes, duplicates and outliers."""

from typing import Any

import pandas as pd

from sparring.analysis.embedding_cache import embeddings_of
from sparring.analysis.faults import FINDINGS, faults_of
from sparring.analysis.space import Space
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.options import OutputOptions
from sparring.outputs import identity_columns, write_table
from sparring.reading import Data, Location, as_path
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_file


def audit(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return three lists as one table, and write it to `out`, a `.csv` or `.parquet` file.

    A row's `finding` is `label mistake`, `duplicate` or `outlier`, and its `rank` counts from the worst of that
    kind. `options` are the fields of `sparring.options.OutputOptions`.
    """
    chosen = OutputOptions(**options)
    if out is not None:
        check_file(as_path(out), (".csv", ".parquet"), chosen.overwrite, model, data, *chosen.inputs())
    device = choose_device(chosen.device)
    opened, samples = model_and_samples(model, data, chosen)
    names = identity_columns(samples.table())
    if len(names) < 2:
        raise SparringError("An audit needs at least two samples.")
    faults = faults_of(samples, Space.of(embeddings_of(opened, samples, device)))
    copied = names["id"].astype("string").iloc[faults.duplicates["original"]].array
    lists = faults.mistakes, faults.duplicates.assign(copy_of=copied), faults.outliers
    found = pd.concat(
        rows.assign(finding=finding, rank=range(1, len(rows) + 1), score=rows["score"].astype(float).round(4))
        for finding, rows in zip(FINDINGS, lists, strict=True)
        if rows is not None
    )
    named = names.iloc[found["item"]].reset_index(drop=True)
    found = found.filter(["finding", "rank", "score", "reason", "likely_label", "copy_of"]).reset_index(drop=True)
    table = pd.concat([named["id"], found, named.drop(columns="id")], axis="columns")
    if out is not None:
        write_table(as_path(out), [table])
    return table
