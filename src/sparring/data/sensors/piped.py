"""Rows of a sensor table that is still being written, such as standard input."""

from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain

import numpy as np

from sparring.data.column_names import called
from sparring.data.delimited import as_utf8, whole_lines
from sparring.data.notes import Notes
from sparring.data.sensors.channels import match_channels
from sparring.data.sensors.header import find_header
from sparring.data.sensors.logs import Log
from sparring.data.sensors.roles import why_no_channel
from sparring.data.sensors.units import channel_names
from sparring.data.spec import InputSpec
from sparring.data.tables import FIRST_BLOCK, parse_table
from sparring.errors import SparringError
from sparring.settings import Reading

_FIRST_LINES = 32


def rows_from(
    stream: BufferedIOBase, spec: InputSpec, reading: Reading
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Chunks of (rows, the model's channels) as they arrive, with their times in seconds if the table has any."""
    blocks = whole_lines(as_utf8(iter(partial(stream.read1, FIRST_BLOCK), b""), []))
    first, notes = b"", Notes()
    for block in blocks:
        first += block
        if sum(line[-1:].isdigit() or line[:1].isdigit() for line in first.split(b"\n", 999)) >= _FIRST_LINES:
            break
    try:
        log = Log(parse_table(chain([first], blocks), find_header, reading, notes), reading, spec, notes)
        columns: list[int] = []
        rows = 0
        for values, seconds, _ in log.blocks():
            columns = columns or _columns(log, spec, reading)
            if seconds is None and log.rate:
                seconds = np.arange(rows, rows := rows + len(values)) / log.rate
            yield values[:, columns], None if seconds is None else seconds + (log.clock or log).origin
            notes.topics.clear()
    except SparringError as error:
        raise SparringError(f"Cannot read the rows: {str(error).rstrip('.')}.") from error


def _columns(log: Log, spec: InputSpec, reading: Reading) -> list[int]:
    """A channel that the model holds at its mean takes any column."""
    channels = channel_names(spec)
    wanted = [name for name in channels if name not in (spec.reading.ignore_columns or ())]
    if reading.channels:
        names, wanted_as = called(log.columns, reading.channels, "--channels"), [str(n + 1) for n in range(len(wanted))]
    else:
        kept, ignored = called(log.columns, wanted), called(log.columns, reading.ignore_columns or ())
        usable = [name for name in log.columns if name not in ignored and log.behaviours[name].known]
        names = [name for name in usable if name in kept or not why_no_channel(name, [log.behaviours[name]])]
        names, wanted_as = usable if len(usable) == len(wanted) else list(dict.fromkeys(names + kept)), wanted
    chosen = dict(zip(wanted, match_channels(names, wanted_as, True, "", Notes()), strict=True))
    return [log.columns.index(chosen[name]) if name in chosen else 0 for name in channels]
