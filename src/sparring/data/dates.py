"""Dates and times of day, however they are written."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.values import Unclear
from sparring.settings import DateOrder, Reading

DAY = 86_400
MICRO = 1_000_000
SPREADSHEET_1970 = 25_569
"""The day that a spreadsheet counts for the start of 1970."""
_TIME = r"(?P<h>\d{1,3}):(?P<m>\d\d)(?::(?P<s>\d\d))?(?:[.,:](?P<f>\d+))?\s*(?P<half>[AaPp]\.?[Mm]\b\.?)?"
_STAMP = rf"^(?P<date>.*?)(?:(?:^|[ T_,]+){_TIME}\s*(?P<rest>.*))?$"
_MONTH = r"(?i:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_COMPACT = r"((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d)"
COMPACT_DATE = re.compile(_COMPACT)
_DATE = re.compile(
    rf"\d{{4}}([-/._])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(\d\d){{1,2}}|\d{{4}}[年년] ?\d\d?[月월] ?\d\d?[日일]"
    rf"|(\w{{3,9}},? )?(\d\d?\.?[- /]?{_MONTH}[- /,]*\d{{2,4}}|{_MONTH} +\d\d?(,? \d{{4}})?"
    rf"|\d{{4}}[- ]{_MONTH}[- ]\d\d?)"
)
_EITHER_WAY = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{2}|\d{4})")
_RESPELLINGS = (
    (rf"^{_COMPACT}[T_ -]?([0-2]\d):?([0-5]\d):?([0-5]\d)", r"\1-\2-\3 \4:\5:\6"),
    (rf"^{_COMPACT}\b", r"\1-\2-\3"),
    (r"(\d[ T_]\d\d)[.-](\d\d)[.-](\d\d)", r"\1:\2:\3"),
)
_DURATION = r"^\d+ days? \d\d:"
_OFFSET = re.compile(r"([-+])(\d\d?):?(\d\d)?\b")
# Only the names that stand for one zone. Others, such as CST and IST, leave the time as it is written.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class Stamps(NamedTuple):
    micros: np.ndarray
    """Since 1970 or, without a date, since midnight. Floats hold these exactly; NaN is no time."""
    zoned: bool = False
    dates: tuple[str, ...] = ()
    """The distinct dates that could be written day first or month first."""
    cycle: int = 0
    """For times without a date: the seconds after which they start again."""


def parts_in(cell: str) -> tuple[bool, bool]:
    """Whether a cell holds a date, and whether a time of day."""
    if re.match(_DURATION, cell):
        return False, True
    for pattern, replacement in _RESPELLINGS[::2]:
        cell = re.sub(pattern, replacement, cell.strip())
    match = re.match(_STAMP, cell, re.DOTALL)
    if match is None or (match["date"] and not _DATE.fullmatch(match["date"])) or len(match["rest"] or "") > 48:
        return False, False
    return bool(match["date"]), bool(match["h"])


def read_stamps(cells: pa.ChunkedArray, order: DateOrder) -> Stamps:
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        zoned = getattr(cells.type, "tz", None) is not None
        return Stamps(_floats(cells.cast(pa.timestamp("us", "UTC" if zoned else None), safe=False)), zoned)
    if pa.types.is_duration(cells.type):
        return Stamps(_floats(cells.cast(pa.duration("us"), safe=False)))
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    if pc.any(pc.match_substring_regex(cells[:16], _DURATION)).as_py():
        return read_stamps(pa.chunked_array([pa.array(pd.to_timedelta(cells.to_pandas(), errors="coerce"))]), order)
    for zone in (None, "UTC"):  # ISO 8601 is the commonest form, and Arrow is quickest at it
        with suppress(pa.ArrowInvalid):
            cells[:16].cast(pa.timestamp("ns", zone))
            return read_stamps(cells.cast(pa.timestamp("ns", zone)), order)
    for pattern, replacement in _RESPELLINGS:
        if pc.any(pc.match_substring_regex(cells[:16], pattern)).as_py():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return _by_parts(pc.extract_regex(cells.fill_null(""), _STAMP).combine_chunks(), order)


def _floats(cells: pa.ChunkedArray) -> np.ndarray:
    return cells.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()


def _by_parts(parts: pa.StructArray, order: DateOrder) -> Stamps:
    """A log has few dates and zones, so only the time of day is worked out for each row."""

    def number(name: str, prefix: str = "0") -> np.ndarray:
        return pc.binary_join_element_wise(prefix, parts.field(name), "").cast(pa.float64()).to_numpy(False)

    def has(name: str, pattern: str = ".") -> np.ndarray:
        return pc.match_substring_regex(parts.field(name), pattern).fill_null(False).to_numpy(False)

    hours = np.where(has("half"), number("h") % 12 + 12 * has("half", "^[Pp]"), number("h"))
    seconds = hours * 3600 + number("m") * 60 + number("s")
    timed, dated = has("h"), has("date")
    if 2 * dated.sum() < timed.sum():
        only_minutes = has("f").any() and not has("s").any()  # a spreadsheet shows 12:34.5
        micros = ((seconds / 60 if only_minutes else seconds) + number("f", "0.")) * MICRO
        return Stamps(np.where(timed & ~dated, micros.round(), np.nan), cycle=3600 if only_minutes else DAY)
    days = (
        pc.binary_join_element_wise(parts.field("date"), parts.field("rest"), "\n").fill_null("\n").dictionary_encode()
    )
    distinct = [text.split("\n", 1) for text in days.dictionary.to_pylist()]
    midnights, zoned = zip(*(_midnight(date, rest, order) for date, rest in distinct), strict=True)
    micros = (np.array(midnights)[days.indices.to_numpy()] + seconds) * MICRO + (number("f", "0.") * MICRO).round()
    return Stamps(micros, any(zoned), tuple(date for date, _ in distinct if _EITHER_WAY.fullmatch(date)))


@lru_cache(4096)
def _midnight(date: str, rest: str, order: DateOrder) -> tuple[float, bool]:
    """In seconds since 1970, and whether a zone is known. `rest` follows the time: a zone, and perhaps the year."""
    from dateutil import parser

    if not _DATE.fullmatch(date):
        return np.nan, False
    year = re.search(r"(?<![-+\d])\d{4}$", rest)
    text = re.sub("[_年月년월]", "-", date).rstrip("日일") + (f" {year[0]}" if year else "")
    try:
        day = parser.parse(
            text, default=datetime(2000, 1, 1), dayfirst=order == "day-first" and not re.match(r"\d{4}", date)
        )
    except ValueError, OverflowError:
        return np.nan, False
    hours: float | None = _ZONE_HOURS.get(next(iter(re.findall("[A-Z]+", rest)), ""))
    if offset := _OFFSET.search(rest):
        hours = int(offset[1] + "1") * (int(offset[2]) + int(offset[3] or 0) / 60)
    return (day - datetime(1970, 1, 1)).total_seconds() - 3600 * (hours or 0), hours is not None


def order_shown(dates: Iterable[str]) -> DateOrder | None:
    """How these dates must be read, if they show it."""
    found = [match for date in set(dates) if (match := _EITHER_WAY.fullmatch(date))]
    firsts, seconds = ({int(match[group]) for match in found} for group in (1, 3))
    if max(firsts, default=0) > 12 or max(seconds, default=0) > 12:
        return "day-first" if max(firsts) > 12 else "month-first"
    if len(firsts) != len(seconds) and len({match[4] for match in found}) < 3:  # days change faster than months
        return "day-first" if len(firsts) > len(seconds) else "month-first"
    if len(found) > 2 and 1 in (len(firsts), len(seconds)):  # years of one row a month
        return "day-first" if len(firsts) == 1 else "month-first"
    return "day-first" if found and (found[0][2] == "." or all(m[1] == m[3] for m in found)) else None


def unclear_order(date: str) -> Unclear:
    return Unclear(
        f"the date {date} may have its day or its month first. Give --date-order day-first or --date-order month-first"
    )


def epoch_seconds(cells: Sequence[str], reading: Reading) -> np.ndarray | None:
    """Seconds since 1970 (since midnight for times of day) with NaN for an empty cell, or None for other text."""
    if not any(cells) or not all(any(parts_in(cell)) for cell in cells if cell):
        return None
    column = pa.chunked_array([pa.array([cell or None for cell in cells], pa.string())])
    dates = read_stamps(column, "day-first").dates
    order = reading.date_order or (order_shown(dates) if dates else "day-first")
    if order is None:
        raise unclear_order(dates[0])
    return read_stamps(column, order).micros / MICRO
