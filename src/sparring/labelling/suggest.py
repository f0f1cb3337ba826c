"""`suggest`: the samples most worth labelling."""

import logging
from dataclasses import replace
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
from sparring.labelling.sheet import Sheet, locked, refuse_to_lose_labels, unfilled_rows
from sparring.outputs import write_table
from sparring.reading import Data, Location, as_path
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_file
from sparring.tasks.labels import UNLABELLED

logger = logging.getLogger("sparring")


def suggest(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return the samples of `data` most worth labelling, the best first, and write them to `out`, a `.csv` file.

    Each row has an `id` and an empty `label`. Filled in, the file serves as `labels`. `options` are the fields
    of `SuggestOptions`.
    """
    chosen, path = SuggestOptions(**options), None if out is None else as_path(out)
    appended = path if chosen.append and path and path.is_file() else None
    if appended:
        chosen = replace(chosen, labels=chosen.labels or appended)
    elif path:
        _check(path, chosen, model, data)
    device = choose_device(chosen.device)
    opened, samples = model_and_samples(model, data, chosen)
    samples = samples.for_fitting()
    table = samples.table()
    taken = table["label"].notna().to_numpy()
    if taken.all():
        raise SparringError(
            f"All {len(table):,} samples have a label already, so there is nothing to suggest. If they are not the "
            "labels that you want, give --labels with a file that has only the line id,label."
        )
    if appended:
        taken = taken | table["id"].astype(str).map(path_key).isin(Sheet(appended).labels()).to_numpy()
    elif path:
        refuse_to_lose_labels(path, table)
    classes = pd.factorize(table["label"])[0] if samples.task == "classes" else np.full(len(table), UNLABELLED)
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
