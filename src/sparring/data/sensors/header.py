"""Finding the column names among a recording's first rows."""

import re
import statistics

from sparring.data.sensors.names import is_only_time
from sparring.data.tables import Header, Rows
from sparring.errors import SparringError

NUMBER_OR_TIME = re.compile(
    r"[-+\u2212(]?[.,]?\d[\d.,:/ TZ+\-\u2212]*([eE][-+\u2212]?\d+)?\)?|[-+]?(nan|inf\w*)|n/?a", re.I
)
UNIT = re.compile(r"[(\[].*[)\]]|\S{1,4}/\S{1,4}|[mnuµ]?s|sec|m?g|[mµu]?V|[µu]T|°[CF]?|%|h?Pa|Hz|deg|rad|bpm")


def find_header(rows: Rows) -> Header:
    """The wordiest row of the right width above the data, rather than a title or a row of units.

    Without one, columns are called 1, 2, 3 and so on.
    """
    numbers = [sum(bool(NUMBER_OR_TIME.fullmatch(cell)) for cell in row) for row in rows]
    filled = [line for line, row in enumerate(rows) if any(row)] or [0]
    body = filled[len(filled) // 2 :]
    usual = statistics.median_low(numbers[line] for line in body)
    width = statistics.median_high(len(rows[line]) for line in body)
    if not usual:
        raise SparringError("it holds text, but no rows of measurements")
    first_full = next(line for line in filled if numbers[line] >= usual and len(rows[line]) >= usual)
    counts_up = width > 1 and rows[first_full] == [str(column) for column in range(width)]
    if counts_up and not all(cell.isdigit() for cell in rows[body[-1]]):  # as pandas names columns
        return Header(_numbered(width), first_full + 1)
    above = [line for line in range(first_full) if len(set(filter(None, rows[line]))) > usual / 2]
    just_above = rows[first_full - 1] if first_full and not numbers[first_full - 1] else []
    cut_at_decimal_commas = width == 2 * len(just_above) and all(map(str.isdigit, rows[first_full][1::2]))
    if cut_at_decimal_commas or (len(just_above) > 1 and any(map(is_only_time, just_above))):
        above.append(first_full - 1)  # a header, even if too narrow for its rows, which is then refused
    ranks = {line: (abs(len(rows[line]) - width) <= 1, _words(rows[line])) for line in reversed(above)}
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None or _words(rows[best]) <= _words(rows[first_full]):
        data = [line for line in range(first_full) if len(rows[line]) == width and numbers[line] > usual / 2]
        return Header(_numbered(width), min(data, default=first_full))
    names = [rows[best][0].lstrip("#%/ "), *rows[best][1:]]
    if rows[best][0] in ("#", "%") and len(names) > width:  # a comment mark, then a space
        names = names[1:]
    return Header(names, next(line for line in range(best + 1, first_full + 1) if numbers[line]))


def _numbered(width: int) -> list[str]:
    return [str(column + 1) for column in range(width)]


def _words(row: list[str]) -> float:
    """A unit counts for less than a word, since a column may still be called `g` or `s`."""
    return sum(0.25 if UNIT.fullmatch(cell) else 1 for cell in set(row) if cell and not NUMBER_OR_TIME.fullmatch(cell))
