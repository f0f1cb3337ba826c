"""Using again the columns of labels and groups that a model's own data was read with."""

from collections.abc import Iterable
from dataclasses import replace

from sparring.data.column_names import column_called, listed
from sparring.data.request import Request


def with_stored_columns(request: Request, names: Iterable[str]) -> Request:
    """As if the flags were given again, where no others are and the columns are among `names`."""
    reading, stored, names = request.reading, request.remembered, list(map(str, names))
    if not (stored.label_column or stored.group_column):
        return request

    def if_present(columns: str | None) -> str | None:
        return columns if all(column_called(names, name) for name in listed(names, columns or ())) else None

    if not (reading.label_column or reading.label_pattern):
        reading = replace(reading, label_column=if_present(stored.label_column))
    if not (reading.group_column or reading.group_pattern):
        reading = replace(reading, group_column=if_present(stored.group_column))
    return replace(request, reading=reading)
