"""Finding the column names among a recording's first rows."""

import re
import statistics

from sparring.data.tables import Header, Rows

NUMBER_OR_TIME = re.compile(
    r"[-+\u2212(]?[.,]?\d[\d.,:/ TZ+\-\u2212]*([eE][-+\u2212]?\d+)?\)?|[-+]?(nan|inf\w*)|n/?a", re.I
)
UNIT = re.compile(r"[(\[].*[)\]]|\S{1,4}/\S{1,4}|[mnuµ]?s|sec|m?g|[mµu]?V|[µu]T|°[CF]?|%|h?Pa|Hz|deg|rad|bpm")


def find_header(rows: Rows) -> Header:
    """The wordiest row above the data, which passes over titles, export details and units.

    Without one, columns are called 1, 2, 3 and so on.
    """
    numbers = [sum(bool(NUMBER_OR_TIME.fullmatch(cell)) for cell in row) for row in rows]
    filled = [line for line, row in enumerate(rows) if any(row)] or [0]
    body = filled[len(filled) // 2 :]
    usual = statistics.median_low(numbers[line] for line in body)
    width = statistics.median_high(len(rows[line]) for line in body)
    if not usual:
        return Header(rows[filled[0]], filled[0] + 1)
    first_full = next(line for line in filled if numbers[line] >= usual and len(rows[line]) >= usual)
    counted = rows[first_full] in ([str(n) for n in range(width)], ["", *map(str, range(width - 1))])
    if (
        counted and width > 1 and not all(cell.isdigit() for cell in rows[body[-1]])
    ):  # as pandas names columns
        return Header(
            _numbered(width) if rows[first_full][0] else ["", *_numbered(width - 1)], first_full + 1
        )
    above = [line for line in range(first_full) if len(set(filter(None, rows[line]))) > usual / 2]
    best = max(reversed(above), key=lambda line: _words(rows[line]), default=None)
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
    return sum(
        0.25 if UNIT.fullmatch(cell) else 1
        for cell in set(row)
        if cell and not NUMBER_OR_TIME.fullmatch(cell)
    )
