"""Table cells to numbers, however they are spelled."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.values import Unclear
from sparring.settings import Decimal, Reading

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_NUMBER_WITH_MARKS = r"(?i)^[-+]?(([.,]?\d+|\d+[.,]\d*|\d{1,3}([.,]\d{2,3})+([.,]\d*)?)(e[-+]?\d+)?|inf|infinity)$"
_MISSING = r"(?i)^(|[-+]?nan|na|n/a|null|none|-+|\?|#.*)$"
_RESPELLINGS = (
    ("\u2212", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"^[\[(]+|[\])]*;?$", ""),  # printed lists
    (r"(\d)[ '\x{2019}](\d{3})", r"\1\2"),
    (r"(\d)[ '\x{2019}](\d{3})", r"\1\2"),  # again, since matches cannot overlap
)
_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([%°]\w?|(?<=[ ])[^\W\d][\w/]{0,5}|[^\W\deE][^\W\d]{0,2})")
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_SAMPLED_CELLS = 1000


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


class Numbers:
    """Reads the numbers of one table. A column that leaves its decimal mark in doubt takes that of the others."""

    def __init__(
        self, sample: Mapping[str, pa.ChunkedArray], stated: Decimal | None, usual: Decimal | None = None
    ) -> None:
        self.odd: Counter[str] = Counter()
        """For each column, how many cells were neither a number nor marked as missing."""
        self.examples: dict[str, str] = {}
        self._stated, self._units = stated, dict[str, str]()
        self.plain = {name: values for name, cells in sample.items() if (values := _cast(cells)) is not None}
        """The sample's columns that need no respelling."""
        spelled = {name: self._spelled(name, cells) for name, cells in sample.items() if name not in self.plain}
        self.names = [name for name in sample if name in self.plain or spelled[name] is not None]
        """The columns that hold numbers, or nothing yet."""
        self._marks: dict[str, set[Decimal]] = {}
        if any(cells is not None for cells in spelled.values()):
            texts = {name: _some_cells(sample[name]) for name in self.plain if is_text(sample[name])} | spelled
            self._marks = {name: _marks_shown(cells) for name, cells in texts.items() if cells is not None}
        shown = set().union(*self._marks.values())
        self.decimal: Decimal | None = stated or (shown.pop() if len(shown) == 1 else usual)
        if self.decimal == "comma":  # 1.234 is then over a thousand
            self.plain = {n: v for n, v in self.plain.items() if not stated and self._marks.get(n) == {"point"}}

    def _spelled(self, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """Some cells in tidy form, or None for a column of text."""
        if not is_text(cells):
            return None
        cells = _some_cells(cells)
        if not pc.any(pc.match_substring_regex(cells, r"\pN|(?i:^\s*(nan?|n/a|null)\s*$)")).as_py():
            return None
        tidy = _tidied(cells).drop_null()
        if len(tidy) and (unit := _UNIT.fullmatch(tidy[0].as_py())) and pc.all(pc.ends_with(tidy, unit[1])).as_py():
            self._units[name] = unit[1]  # as in 21.5 °C
            tidy = _tidied(cells, unit[1]).drop_null()
        numbers = tidy.filter(pc.match_substring_regex(tidy, _NUMBER_WITH_MARKS))
        return numbers if 2 * len(numbers) >= len(tidy) else None

    def of(self, name: str, cells: pa.ChunkedArray) -> np.ndarray:
        """Floats, with NaN for what is missing."""
        plain_points = self.decimal != "comma" or not is_text(cells)
        if plain_points and (values := _cast(cells)) is not None:
            return values
        if not is_text(cells):
            return np.full(len(cells), np.nan)
        only_commas = self.decimal == "comma" and not pc.any(pc.match_substring(cells, ".")).as_py()
        if only_commas and (values := _cast(pc.replace_substring(cells, ",", "."))) is not None:
            return values
        texts = _tidied(cells, self._units.get(name, ""))
        marks = self._marks_of(name, texts)
        if len(marks) == 1:
            grouping = re.escape(_MARKS[min(marks)][1])
            grouped = pc.match_substring_regex(texts, rf"^[-+]?\d{{1,3}}({grouping}\d{{2,3}})*{grouping}\d{{3}}\b")
            texts = pc.if_else(grouped, pc.replace_substring_regex(texts, grouping, ""), texts)
        texts = pc.replace_substring(texts, ",", ".")
        valid = pc.match_substring_regex(texts, _NUMBER)
        if len(odd := cells.filter(pc.invert(valid))):
            self.odd[name] += len(odd)
            self.examples.setdefault(name, odd[0].as_py())
        return pc.if_else(valid, texts, None).cast(pa.float64()).to_numpy()

    def _marks_of(self, name: str, texts: pa.ChunkedArray) -> set[Decimal]:
        if self._stated:
            return {self._stated}
        if not self._marks.get(name):
            self._marks[name] = _marks_shown(texts)
        if self._marks[name] or self.decimal:
            return self._marks[name] or {self.decimal or "point"}
        if len(doubtful := texts.filter(pc.match_substring_regex(texts, r"^[-+]?\d+,\d{3}$"))):
            raise Unclear(
                f"the comma of {doubtful[0].as_py()} in column {name} may mark decimals or thousands. "
                "Give --decimal comma for the first, or --decimal point for the second"
            )
        return {"point"}


def numbers_of(cells: Sequence[str | None], reading: Reading) -> np.ndarray | None:
    """Floats with NaN for what is missing, or None if any cell is text."""
    column = pa.chunked_array([pa.array([cell or None for cell in cells], pa.string())])
    numbers = Numbers({"": column}, reading.decimal)
    values = numbers.of("", column) if numbers.names else None
    return None if numbers.odd else values


def _cast(cells: pa.ChunkedArray) -> np.ndarray | None:
    if is_text(cells):
        with suppress(pa.ArrowInvalid):
            pc.ascii_trim_whitespace(cells[:64]).cast(pa.float64())  # a failing cast is slow, so a few go first
            return pc.ascii_trim_whitespace(cells).cast(pa.float64()).to_numpy()
        return None
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    return cells.cast(pa.float64(), safe=False).to_numpy() if any(check(cells.type) for check in checks) else None


def _some_cells(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    known = cells.drop_null()
    return known.take(np.arange(0, len(known), len(known) // _SAMPLED_CELLS + 1))


def _tidied(cells: pa.ChunkedArray, unit: str = "") -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, replacement in (*_RESPELLINGS, *([(rf" ?\Q{unit}\E$", "")] if unit else [])):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pc.if_else(pc.match_substring_regex(cells, _MISSING), None, cells)


def _marks_shown(cells: pa.ChunkedArray) -> set[Decimal]:
    """The marks that some cell uses in a way that cannot group thousands."""
    shown = set()
    for name, marks in _MARKS.items():
        mark, other = map(re.escape, marks)
        decimals = rf"(\d{{1,2}}|\d{{4,}})$|(0|\d{{4,}}|){mark}\d+$"
        pattern = rf"^[-+]?(\d+{mark}{decimals}|\d+({other}\d+)+{mark}\d*$|\d+({other}\d{{3}}){{2,}}$|\d*{mark}\d+[eE])"
        if pc.any(pc.match_substring_regex(cells, pattern)).as_py():
            shown.add(name)
    return shown
