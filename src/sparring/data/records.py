"""Tables that are not delimited text (XLSX, JSON Lines, lines of `name:value`), rewritten as CSV for the one parser."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sparring.data.notes import Notes, some
from sparring.data.values import Unclear
from sparring.errors import SparringError
from sparring.extras import need

Record = dict[str, Any]

_ROWS_IN_A_BLOCK = 20_000
_PAIR = re.compile(r"([^\W\d][\w .()/%°-]*?)\s*[:=]\s*([-+]?[\w.]+)")
_NUMBER_PAIRS = re.compile(r"(?:[^\W\d][\w .()/%°-]*[:=]\s*[-+]?(?:[\d.]+|nan)\b[^:=]*?)+", re.IGNORECASE)
# Serial monitors put the time of arrival before each line.
_ARRIVAL = re.compile(r"^([\d:.]+) (?:->|>) ", re.MULTILINE)


class _Number(str):
    """A JSON number as it is written, so that no digit of a time stamp is lost."""


_JSON = json.JSONDecoder(parse_float=_Number, parse_int=_Number, strict=False)


def from_workbook(path: Path, wanted: str | None) -> Iterator[bytes]:
    book = need("openpyxl", "formats").load_workbook(path, read_only=True, data_only=True)
    try:
        sheets = {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible" or wanted}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # some programs state them wrongly
        if wanted is not None and wanted not in sheets:
            raise SparringError(f"--sheet {wanted}: it has only {some(sheets, 12)}")
        rows = sheets[wanted or _fullest(sheets)].iter_rows(values_only=True)
        while part := list(islice(rows, _ROWS_IN_A_BLOCK)):
            yield _as_csv(part)
    finally:
        book.close()


def _fullest(sheets: dict[str, Any]) -> str:
    """The sheet that holds the data, beside those that hold notes."""
    cells = {
        name: sum(cell is not None for row in islice(sheet.iter_rows(values_only=True), 200) for cell in row)
        for name, sheet in sheets.items()
    }
    if len(full := [name for name, count in cells.items() if 3 * count >= max(cells.values())]) > 1:
        raise Unclear(f"several of its sheets hold data. Give --sheet with one of {some(full, 12)}")
    return full[0]


def from_json(blocks: Iterator[bytes], notes: Notes) -> Iterator[bytes]:
    """JSON Lines, or one list of objects."""
    first = next(blocks, b"")
    if first.lstrip().startswith(b"[") and not re.match(rb"\s*\[.*\]\s*\n\s*\[", first):
        try:
            return _from_records(iter([list(map(_flat, _JSON.decode(b"".join([first, *blocks]).decode())))]))
        except json.JSONDecodeError as error:
            raise SparringError(f"it is not valid JSON: {error}") from error
    return _from_lines(chain([first], blocks), _json_record, "a JSON object or list on each line", notes)


def holds_pairs(lines: list[str]) -> bool:
    last = [_ARRIVAL.sub("", line).strip() for line in lines[-8:] if line.strip() and len(line) < 400]
    return 2 * sum(bool(_NUMBER_PAIRS.fullmatch(line)) for line in last) > max(len(last), 2)


def from_pairs(blocks: Iterator[bytes], notes: Notes) -> Iterator[bytes]:
    return _from_lines(blocks, _pairs_record, "name:value pairs on each line", notes)


def has_arrival_times(lines: list[str]) -> bool:
    return 2 * sum(bool(_ARRIVAL.match(line)) for line in lines[-8:]) > len(lines[-8:])


def with_arrival_column(blocks: Iterator[bytes], lines: list[str], delimiter_of: Callable[[list[str]], str]) -> Any:
    delimiter = delimiter_of([_ARRIVAL.sub("", line) for line in lines])
    return (_ARRIVAL.sub(rf"\1{delimiter}", block.decode()).encode() for block in blocks)


def _json_record(line: str) -> Record | None:
    try:
        value = _JSON.decode(
            re.sub(r",\s*}$", "}", line.rstrip(", ")) if line.endswith((",", " ", ",}", ", }")) else line
        )
    except json.JSONDecodeError:
        return None
    return _flat(value) if isinstance(value, dict | list) or line.lstrip().startswith('"') else None


def _pairs_record(line: str) -> Record | None:
    arrival = _ARRIVAL.match(line)
    pairs = {name.strip(): value for name, value in _PAIR.findall(line, arrival.end() if arrival else 0)}
    return (
        ({"time": arrival[1]} | pairs if arrival else pairs) if any(map(str.isdigit, "".join(pairs.values()))) else None
    )


def _flat(value: Any, prefix: str = "") -> Record:
    """Nested objects give names such as `acc.x`. A list of words, or of a label's numbers, is a cell of tags."""
    if isinstance(value, list):
        plain = not any(isinstance(each, dict | list) for each in value)
        if prefix and plain and (re.search("label|tag|class", prefix) or not any(type(v) is _Number for v in value)):
            return {prefix[:-1]: ";".join(map(str, value)) or ";"}
        value = {str(position): each for position, each in enumerate(value, 1)}
    if not isinstance(value, dict):
        return {prefix[:-1] or "text": value}
    if not prefix and not any(isinstance(each, dict | list) for each in value.values()):
        return value
    return {name: cell for key, each in value.items() for name, cell in _flat(each, f"{prefix}{key}.").items()}


def _from_lines(blocks: Iterable[bytes], parse: Callable[[str], Record | None], form: str, notes: Notes) -> Any:
    def records(block: bytes) -> list[Record]:
        lines = block.decode().split("\n")[:-1]
        found = [parse(line) if line.strip() else {} for line in lines]
        damaged = [line for line, record in zip(lines, found, strict=True) if record is None]
        if len(damaged) > max(len(lines) / 10, len(lines) > 1):
            raise SparringError(f"it should hold {form}, but has {damaged[0][:80]}")
        if damaged:
            notes.note("Left out damaged lines", *damaged[:4])
        return [record or {} for record in found]

    return _from_records(map(records, blocks))


def _from_records(parts: Iterator[list[Record]]) -> Iterator[bytes]:
    names: dict[str, None] = {}
    for records in parts:
        found = dict.fromkeys(chain.from_iterable(records))
        header = [] if names else [list(found)]
        names = names or found
        if late := found.keys() - names.keys():
            raise SparringError(f"the field {min(late)} first appears far down the file; give the first row all fields")
        if names:
            yield _as_csv(chain(header, (map(record.get, names) for record in records)))


def _as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")
