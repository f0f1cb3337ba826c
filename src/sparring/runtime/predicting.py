"""`predict` on files, folders and arrays, for either kind of model."""

import logging
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.outputs import identity_columns, write_table
from sparring.reading import Data, Location, as_path, read
from sparring.runtime import tracks
from sparring.runtime.batches import batches_of
from sparring.runtime.decoding import ClassDecoder, decoder_for
from sparring.runtime.events import EventFinder
from sparring.runtime.feeds import feed_of
from sparring.runtime.network import Network
from sparring.runtime.options import PredictOptions
from sparring.storage.guards import check_file

log = logging.getLogger("sparring")

EVENT_COLUMNS = ["file", "start", "end", "class", "confidence"]


def check_output(out: Location | None, options: PredictOptions, *inputs: Data) -> None:
    if out is None:
        options.refuse("format", unless="a run with --out")
    elif options.format == "table":
        check_file(as_path(out), (".csv", ".parquet"), options.overwrite, *inputs, *options.inputs())
    else:
        tracks.check_output(as_path(out), options.overwrite, *inputs, *options.inputs())


def predict_with(network: Network, data: Data, out: Location | None, options: PredictOptions) -> pd.DataFrame:
    decoder = decoder_for(network.decoding, options.false_alarms)
    if options.events:
        samples = read_for_events(network, data, options)
        table = find_events(network, samples, options)
    else:
        if decoder.threshold is None and isinstance(decoder, ClassDecoder):
            log.warning("Here novelty is only 1 - confidence. `probe --out` fits a model that knows what is usual.")
        samples = read(data, options, network.spec, task=decoder.task)
        arrays = network.run_all(samples)
        columns = decoder.columns(arrays if options.per_window else decoder.pooled(arrays, samples.items))
        names = identity_columns(samples.table(options.per_window))
        table = pd.concat([names, pd.DataFrame(columns, names.index)], axis="columns")
    if out is not None and options.format == "table":
        write_table(as_path(out), [table])
    elif out is not None:
        tracks.write(as_path(out), table, samples, options)
    return table


def read_for_events(network: Network, data: Data, options: PredictOptions) -> Samples:
    dense = replace(options, hop=options.hop or feed_of(network.spec).event_hop(), background=None)
    return read(data, dense, network.spec, task=network.decoding["task"])


def find_events(network: Network, samples: Samples, options: PredictOptions) -> pd.DataFrame:
    """A row for each event of the recordings."""
    rules, windows = feed_of(samples.spec).event_rules(network.decoding, options), samples.table(per_window=True)
    if "start" not in windows or windows["start"].isna().any():
        raise SparringError("Events need recordings, such as sound files or sensor logs; these samples have no times.")
    evidence = rules.evidence(network.run_all(samples))
    starts, ends = windows["start"].tolist(), windows["end"].tolist()
    apart = ["file", "group"] if "group" in identity_columns(windows) and _shares_files(windows) else ["file"]
    found = []
    for key, own in windows.reset_index(drop=True).groupby(apart, sort=False, dropna=False):
        finder, names, rows = EventFinder(rules), dict(zip(apart, key, strict=True)), own.index.to_numpy()
        inputs = (each for _, batch in batches_of(samples, rows) for each in batch)
        events = []
        for row in rows.tolist():
            loud = rules.loud(next(inputs)) if rules.hears else None
            events += finder.push(starts[row], ends[row], evidence[row], loud)
        found += [names | event for event in sorted(events + finder.close(), key=lambda event: event["start"])]
    table = pd.DataFrame(found, columns=EVENT_COLUMNS + apart[1:])
    return samples.with_dates(table.astype(dict.fromkeys(["start", "end", "confidence"], np.float64)))


def labelled_events(network: Network, samples: Samples, options: PredictOptions) -> pd.DataFrame:
    """The labelled spans as `find_events` would give them: the background has none."""
    rules, spans = feed_of(samples.spec).event_rules(network.decoding, options), samples.spans()
    background = spans["label"].astype(str).isin(set(map(str, compress(rules.names, rules.background))))
    return spans[~background].rename(columns={"label": "class"})


def _shares_files(windows: pd.DataFrame) -> bool:
    """Whether one file holds the recordings of several people or machines."""
    return bool((windows.groupby("file")["group"].nunique() > 1).any())
