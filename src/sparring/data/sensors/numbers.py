"""Table cells to numbers."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.report import Report
from sparring.errors import SparringError

NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
MISSING = r"(?i)^(|nan|-nan|na|n/a|null|none|-+|\?|#.*)$"
MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
RESPELLINGS = (
    ("\u2212", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r";$", ""),
    (r"(\d)[ '](\d{3})\b", r"\1\2"),
)
SAMPLED_CELLS = 1000
ODD_SHARE = 0.01


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def as_numbers(cells: pa.ChunkedArray, name: str, report: Report) -> np.ndarray | None:
    """Floats with NaN for what is missing, or None for a column of text."""
    kind = cells.type
    if not is_text(cells):
        checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
        return cells.cast(pa.float64(), safe=False).to_numpy() if any(check(kind) for check in checks) else None
    known = cells.drop_null()
    sample = known.take(np.arange(0, len(known), len(known) // SAMPLED_CELLS + 1))
    if _parses(sample):  # a failing cast is slow, so the sample goes first
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy()
    tidy = _tidied(sample).drop_null()
    if 2 * pc.sum(pc.match_substring_regex(tidy, r"^[-+]?[\d.,]*\d[\d.,]*([eE]|$)"), min_count=0).as_py() < len(tidy):
        return None
    _check_commas(tidy.to_pylist(), name)
    with suppress(pa.ArrowInvalid):
        if _parses(_with_points(sample)):
            return _with_points(cells).cast(pa.float64()).to_numpy()
    texts = _with_points(_tidied(cells))
    valid = pc.match_substring_regex(texts, NUMBER)
    odd = cells.filter(pc.invert(valid))
    if len(odd) > max(ODD_SHARE * len(known), 1):
        raise SparringError(f"column {name} mixes numbers with {len(odd)} other values, such as {odd[0].as_py()!r}")
    if len(odd):
        report.note("Cells that are not numbers count as missing", f"{odd[0].as_py()!r} in {name}")
    return pc.if_else(valid, texts, None).cast(pa.float64()).to_numpy()


def _parses(cells: pa.ChunkedArray) -> bool:
    try:
        cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _with_points(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(pc.ascii_trim_whitespace(cells), ",", ".")


def _tidied(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, replacement in RESPELLINGS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pc.if_else(pc.match_substring_regex(cells, MISSING), None, cells)


def _check_commas(cells: list[str], name: str) -> None:
    """Refuse a column whose commas may group thousands rather than mark decimals."""
    with_comma = [cell for cell in cells if "," in cell]
    beside_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
    grouped = beside_hundreds and all(map(MAYBE_THOUSANDS.fullmatch, with_comma))
    if with_comma and (grouped or any("." in cell for cell in cells)):
        raise SparringError(
            f"the comma of {with_comma[0]!r} in column {name} may mark decimals or thousands; "
            "save the table with one decimal mark and no thousands separators"
        )
