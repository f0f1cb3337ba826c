"""Finding the column names among a recording's first rows."""

import re
import statistics
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from sparring.data.delimited import Rows
from sparring.data.sensors.names import is_only_time
from sparring.data.tables import Header, numbered
from sparring.errors import SparringError

NUMBER_OR_TIME = re.compile(
    r"[(\[]?[-+\u2212]?[.,]?\d[\d.,:/ TZ+\-\u2212'\u00a0\u202f]*([eE][-+\u2212]?\d+)?[)\]]?;?( ?([%°]\w?|[AP]M))?"
    r"|(.{3,24} )?\d\d?:\d\d(:\d\d)?\b.{0,32}|\d\d?[- ]\w{3,9}[- ]\d{2,4}|[-+]?(nan|inf\w*)|n/?a",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?[^\W\d][\w/]{0,5}")
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S{1,4}/\S{1,6}|[mnuµ]?s|sec|m?g|[mµu]?V|[µu]T|°[CF]?|%|-|h?Pa|Hz|deg|rad|bpm|Volt|Second"
)
_NUMBERED = re.compile(r"(\d+(?:\.\d+)?) ?[^\W\d]*")
_BODY_ROWS = 16


def find_header(rows: Rows) -> Header:
    """The data starts where rows first look like the last ones; the names are the wordiest row just above.

    Without names, columns are called 1, 2, 3 and so on.
    """
    filled = [line for line, row in enumerate(rows) if any(row)]
    late = filled[len(filled) * 2 // 3 :]
    body = [rows[line] for line in late[:: len(late) // _BODY_ROWS + 1]]
    width = statistics.median_high(map(len, body)) if body else 0
    numeric = [column for column in range(width) if _mostly_numbers(_cells(body, column))]
    if not numeric:
        raise SparringError("it holds text, but no rows of measurements; to read its sentences, give --kind text")
    usual = statistics.median_low(_count(row, numeric, numbers=True) for row in body)

    wordless = [column for column in range(numeric[-1] + 1) if column in numeric or not _cells(body, column)]

    def is_data(line: int) -> bool:
        row = rows[line]
        has_numbers = _count(row, numeric, numbers=True) >= usual / 2 and len(row) > numeric[-1] / 2
        return has_numbers and not _count(row, wordless, numbers=False)

    first = next(
        (line for at, line in enumerate(filled) if is_data(line) and _mostly(is_data, filled[at:][:5])), late[0]
    )
    if (block := _names_above(rows, [line for line in filled if line < first], numeric, width, body)) is None:
        if _numbers_its_columns(rows[first], body):  # as pandas does, and tables of series
            worded = any(cell and not cell.isdigit() for cell in rows[first])
            return Header(rows[first] if worded else numbered(width), first + 1, first)
        wide = next(line for line in filled if line >= first and (len(rows[line]) >= width or line == filled[-1]))
        start = wide if wide - first < 5 else first
        return Header(numbered(width), start + 2 * opens_with_start_and_rate(rows[start:]))
    best = max(block, key=lambda line: _likeness_to_names(rows[line], width))
    units = next((rows[line] for line in block if line == best + 1), [])
    names = _joined([rows[line] for line in block], _uncommented(rows[best], width))
    if len(names) == width - 1 and all(row[0].isdigit() for row in body) and len({row[0] for row in body}) == len(body):
        names = ["", *names] if "." in "".join(body[0]) else names  # R leaves its row numbers unnamed
    return Header(names, block[-1] + 1, best, tuple(units))


def opens_with_start_and_rate(rows: Rows) -> bool:
    """Some loggers write, above each column, the start in seconds since 1970 and then the rate."""
    try:
        (start,), (rate,), (value, *_) = ({float(cell) for cell in row if cell} for row in rows[:3])
    except ValueError:
        return False
    return 9e8 < start < 4.2e9 and 0 < rate < 1e6 and abs(value) < 1e8


def _cells(rows: Rows, column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def _is_number(cell: str) -> bool:
    return bool(NUMBER_OR_TIME.fullmatch(cell) or _WITH_UNIT.fullmatch(cell))


def _mostly_numbers(cells: list[str]) -> bool:
    return sum(map(_is_number, cells)) > 0.7 * len(cells)


def _mostly(holds: Callable[[int], bool], lines: list[int]) -> bool:
    return 2 * sum(map(holds, lines)) > len(lines)


def _count(row: list[str], columns: list[int], numbers: bool) -> int:
    """How many of these columns hold a number in this row, or how many a word."""
    return sum(_is_number(row[column]) == numbers for column in columns if column < len(row) and row[column])


def _numbers_its_columns(row: list[str], body: Rows) -> bool:
    """Whether the row counts up, as `time,0,1,2` or `400nm,410nm,420nm` do, above rows that do not."""
    found = [(column, float(match[1])) for column, cell in enumerate(row) if (match := _NUMBERED.fullmatch(cell))]
    steps = np.diff([number for _, number in found])
    if len(found) < 2 or len(row) != len(body[-1]) or not np.ptp(steps) < 1e-6 * steps[0]:
        return False
    worded = any(
        cell and not NUMBER_OR_TIME.fullmatch(cell) and cell not in _cells(body, at) for at, cell in enumerate(row)
    )
    plain = row[found[0][0] :] == [str(column) for column in range(len(found))]
    whole_below = all(body[-1][column].isdigit() for column, _ in found)
    return (plain and not whole_below) or (
        worded and (len(found) > 3 or (_is_number(body[-1][0]) and not _is_number(row[0])))
    )


def _names_above(rows: Rows, above: list[int], numeric: list[int], width: int, body: Rows) -> list[int] | None:
    """The last run of rows that have words over the columns of numbers."""

    def names_columns(line: int) -> bool:
        row = rows[line]
        words = _count(row, numeric, numbers=False)
        if row[0].endswith(("=", ":")) or (len(row) == 1 and (len(row[0].split()) > 3 or "=" in row[0])):
            return False
        if line == above[-1] and words == len(row) < width <= 2 * len(row):  # refused later, with its cause
            return len(row) > 1 or body[-1][-1].isdigit()
        spread = min(width - 1, numeric[-1] + 1) <= len(row) <= width + 8 and not row[0].startswith("sep=")
        return (spread and words > len(numeric) / 2) or (words > 0 and _numbers_its_columns(row, body))

    last = next((at for at in reversed(range(len(above))) if names_columns(above[at])), None)
    if last is None:
        return None
    block = [above[last]]
    while len(block) < 4 and width > 1 and block[0] - 1 in above and _is_wordy(rows[block[0] - 1], width):
        block.insert(0, block[0] - 1)
    sparse = [
        line for line in above[last + 1 :][:2] if len(rows[line]) >= width and not _count(rows[line], numeric, True)
    ]
    return block + sparse


def _is_wordy(row: list[str], width: int) -> bool:
    words = [cell for cell in row if cell and not NUMBER_OR_TIME.fullmatch(cell)]
    return len(row) >= width - 1 and len(words) > 1 and not row[0].endswith(("=", ":"))


def _uncommented(row: list[str], width: int) -> list[str]:
    names = [row[0].lstrip("#%/ "), *row[1:]]
    return names[1:] if row[0] in ("#", "%") and len(names) > width else names


def _joined(block: Rows, names: list[str]) -> list[str]:
    """Other rows of the header fill the names that are missing, and tell apart those that repeat."""
    others = [row for row in block if row[1:] != names[1:]]
    names = [name or next(iter(_cells(others, column)), "") for column, name in enumerate(names)]
    filled = list(filter(None, names))
    if len(set(filled)) == len(filled) or not others:
        return names
    carried = [list(accumulate(row, _carried_on)) for row in block]
    return [" ".join(dict.fromkeys(_cells(carried, column))) for column in range(len(names))]


def _carried_on(left: str, cell: str) -> str:
    """A merged cell is saved in the first of its columns."""
    return cell or left


def _likeness_to_names(row: list[str], width: int) -> tuple[bool, bool, float]:
    """A unit counts for less than a word, since a column may still be called `g` or `s`."""
    words = {cell for cell in row if cell and not NUMBER_OR_TIME.fullmatch(cell)}
    weight = sum(0.25 if _UNIT.fullmatch(cell) else 1 for cell in words)
    return abs(len(row) - width) <= 1, any(map(is_only_time, words)) and len(words) > width / 2, weight
