"""`suggest`: the samples most worth labelling."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparring.analysis.embedding_cache import embeddings_of
from sparring.analysis.space import Space
from sparring.data.annotations.matching import path_key
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.labelling.choosing import Chooser
from sparring.labelling.options import SuggestOptions
from sparring.labelling.sheet import Sheet, for_sheet, locked, refuse_to_lose_labels, unfilled_rows
from sparring.outputs import write_table
from sparring.reading import Data, Location, as_path
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_file

logger = logging.getLogger("sparring")


def suggest(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return the samples of `data` most worth labelling, the best first, and write them to `out`, a `.csv` file.

    Each row has an `id` and an empty `label`. Filled in, the file serves as `labels`. `options` are the fields
    of `SuggestOptions`.
    """
    chosen, path = SuggestOptions(**options), None if out is None else as_path(out)
    appended = path if chosen.append and path and path.is_file() else None
    if path and not appended:
        _check(path, chosen, model, data)
    device = choose_device(chosen.device)
    opened, samples = model_and_samples(model, data, for_sheet(chosen, chosen.labels and as_path(chosen.labels)))
    samples = samples.for_fitting()
    table = samples.table()
    if table["label"].notna().all():
        if chosen.labels:
            raise SparringError(f"{chosen.labels} labels all {len(table):,} samples, so there is nothing to suggest.")
        logger.warning("Every sample has a label in the data. They are set aside, as if none had.")
        table["label"] = None
    labels = table["label"].astype("string")
    if appended:  # its unfilled rows are taken too
        labels = table["id"].astype(str).map(path_key).map(Sheet(appended).labels()).astype("string").fillna(labels)
    elif path:
        refuse_to_lose_labels(path, table)
    taken, classes = labels.notna(), pd.factorize(labels.replace("", None))[0]
    chooser = Chooser(Space.of(embeddings_of(opened, samples, device)), table)
    rows = unfilled_rows(samples, chooser.choose(chosen.count, np.flatnonzero(taken), classes, seed=chosen.seed))
    if len(rows) < chosen.count:
        logger.warning("Only %d samples are left that are unlabelled and do not overlap.", len(rows))
    if appended:
        with locked(appended):
            sheet = Sheet(appended)  # it may have been saved meanwhile
            for cells in rows.astype("string").fillna("").to_numpy():
                sheet.add(dict(zip(rows.columns, cells, strict=True)))
            sheet.write()
    elif path:
        write_table(path, [rows])
    return rows


def _check(path: Path, options: SuggestOptions, *inputs: Any) -> None:
    if options.labels and as_path(options.labels).resolve() == path.resolve() and path.exists():
        raise SparringError(f"--out is the labels file {path}. Pass --append to add to it, or choose another --out.")
    check_file(path, (".csv",), options.overwrite, *inputs, *options.inputs())
