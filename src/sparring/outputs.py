"""Writing embeddings and predictions."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from sparring.data.formulas import escaped
from sparring.storage.files import replacing

_VALUES_IN_A_PART = 2**22


def identity_columns(table: pd.DataFrame) -> pd.DataFrame:
    """What names each output row: `id`, and `file`, `start`, `end`, `label` and `group` where the data has them."""
    alone = table["group"].astype("string").equals(table["id"].astype("string"))
    return table.drop(columns=["group"] * alone).dropna(axis="columns", how="all")


def write_table(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    """Write the parts, one after another, as CSV or Parquet."""
    import pyarrow.csv

    as_csv = path.suffix.lower() == ".csv"
    if not as_csv:
        import pyarrow.parquet  # with its clients for cloud storage, 10 MB
    tables = (pyarrow.Table.from_pandas(escaped(part) if as_csv else part, preserve_index=False) for part in parts)
    first = next(tables)
    opened = pyarrow.csv.CSVWriter if as_csv else partial(pyarrow.parquet.ParquetWriter, use_dictionary=False)
    with replacing(path) as unfinished, unfinished.open("wb") as file, opened(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def write_embeddings(path: Path, embeddings: np.ndarray, table: pd.DataFrame) -> None:
    names = identity_columns(table)
    if path.suffix.lower() != ".npz":
        write_table(path, _parts(names, embeddings))
        return
    arrays = {f"{column}s": _plain_array(names[column]) for column in names}
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        np.savez(file, embeddings=embeddings, allow_pickle=False, **arrays)


def _parts(names: pd.DataFrame, embeddings: np.ndarray) -> Iterator[pd.DataFrame]:
    columns = [f"e{index}" for index in range(embeddings.shape[1])]
    rows = max(_VALUES_IN_A_PART // len(columns), 1)
    for start in range(0, len(names), rows):
        part = names.iloc[start : start + rows]
        yield part.join(pd.DataFrame(embeddings[start : start + rows], part.index, columns))


def _plain_array(column: pd.Series) -> np.ndarray:
    """Numbers if all are known, else text with "" for the unknown: neither needs pickling."""
    if pd.api.types.is_numeric_dtype(column) and column.notna().all():
        return np.array(column.tolist())
    return column.astype("string").fillna("").to_numpy(str)
