"""Keeping text as text when a spreadsheet opens a CSV file."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Leading apostrophes count too, so that `unescape` undoes exactly what `escape` did.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
NEGATIVE_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def escaped(frame: pd.DataFrame) -> pd.DataFrame:
    """Text that looks like a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        cells = frame[name].astype("string")
        # Most cells start with a letter or a digit, which is quick to see.
        doubtful = ~cells.str.match("[0-9A-Za-z]", na=True)
        safe[name] = cells.mask(doubtful, cells[doubtful].map(escape))
    return safe.rename(columns=escape)


def escape(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) and not NEGATIVE_NUMBER.fullmatch(cell) else cell
