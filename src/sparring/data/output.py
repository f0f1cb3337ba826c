"""Writing tables that a spreadsheet can open safely."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from sparring.errors import SparringError

# Leading apostrophes count too, so that `unescape` undoes exactly what `escape` did.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
NEGATIVE_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")


def escape(cell: Any) -> Any:
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write .csv or .parquet, whole or not at all. CSV text that looks like a formula gets a leading '."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise SparringError(f"Cannot write {path}: a table's name ends in .csv or .parquet.")
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if suffix == ".parquet":
                frame.to_parquet(partial, index=False)
            else:
                # CRLF makes the writer quote both kinds of line break inside a name.
                _escaped(frame).to_csv(partial, index=False, lineterminator="\r\n")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SparringError(f"Cannot write {path}: {error.strerror or error}") from error


def _escaped(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].astype(object).map(escape)
    return safe.rename(columns=escape)
