"""Keeping text as text when a spreadsheet opens a CSV file."""

import re
from typing import Any

import pandas as pd

# Leading apostrophes count too, so that `unescape` undoes exactly what `escape` did.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
NEGATIVE_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")


def escape(cell: Any) -> Any:
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def escaped(frame: pd.DataFrame) -> pd.DataFrame:
    """Text that looks like a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].astype(object).map(escape)
    return safe.rename(columns=escape)
