"""Delimited text to columns, a block at a time. Arrow parses the rows; this finds their dialect and mends odd ones."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sparring.data.notes import some
from sparring.errors import SparringError

Rows = list[list[str]]

DELIMITERS = "\t;,| "
LONGEST_LINE = 1 << 26
DAMAGED_SHARE = 0.01
# What Windows and spreadsheets write. Given rarer ones too, the detector misreads a lone µ or °.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1250", "cp1251", "cp1252"]
_ENCODINGS += ["cp932", "cp949", "gb18030", "big5"]
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])[-+]?\d[\d.]*,\d+(?![\d.,])")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_SAMPLED_LINES = 24


def as_utf8(blocks: Iterable[bytes], encodings: list[str], prose: bool = False) -> Iterator[bytes]:
    """The first block that is not ASCII decides the encoding, which is added to `encodings`.

    `prose` gives the detector enough to choose among all encodings.
    """
    decoder = None
    for block in blocks:
        if decoder is None and not block.isascii():
            import chardet

            found = chardet.detect(block, max_bytes=len(block), include_encodings=None if prose else _ENCODINGS)
            if found["encoding"] is None:
                raise SparringError("it is not a text file")
            encodings.append(found["encoding"].lower())
            decoder = codecs.getincrementaldecoder(encodings[-1])("replace")
        utf8 = decoder.decode(block).removeprefix("\ufeff").encode() if decoder else block
        yield utf8.replace(b"\0", b"") if b"\0" in utf8 else utf8  # loggers that lose power leave NULs


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut at line ends that lie outside quotes, with one kind of line end."""
    rest, after_return = b"", False
    for block in blocks:
        block, after_return = block.removeprefix(b"\n") if after_return else block, block.endswith(b"\r")
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
        if b'"' in rest:
            rest, block = b"", rest + block
        end = block.rfind(b"\n") + 1
        if b'"' in block and block.count(b'"', 0, end) % 2:
            opening = block.rfind(b'"', 0, end)
            if end - opening < 4096 and block[opening - 1 : opening] in DELIMITERS.encode() + b"\n":
                end = block.rfind(b"\n", 0, opening) + 1
        if end:
            yield b"".join([rest, memoryview(block)[:end]])
        rest = block[end:] if end else rest + block
        if len(rest) > LONGEST_LINE:
            raise SparringError(f"it has a line of over {LONGEST_LINE >> 20} MB")
    if rest:
        yield rest + b"\n"


def find_delimiter(lines: list[str], candidates: str) -> str:
    """The one that cuts the most of the last lines into equally many cells. They are data, whatever comes first."""
    unquoted = _QUOTED.sub("q", "\n".join(lines)).split("\n")
    filled = [line.strip(" ") for line in unquoted if line.strip(DELIMITERS + "-=*")]
    filled = filled[-max(min(_SAMPLED_LINES, len(filled) // 2), 4) :]

    def evenness(delimiter: str) -> float:
        counts = [len(line.split()) - 1 if delimiter == " " else line.count(delimiter) for line in filled]
        usual, times = Counter(counts).most_common(1)[0] if counts else (0, 0)
        if delimiter == "," and all(" " in line and "," not in _DECIMAL_COMMA.sub("", line) for line in filled):
            return 0.55 * bool(usual) if all(line.count(",") > 1 for line in filled) else float(bool(usual))
        if not usual or (delimiter == ";" and all(line.count(";") < 2 and line[-1] == ";" for line in filled)):
            return 0.0
        # Ragged rows still have the delimiter on every line; a space is also part of dates and names.
        share = (times + 3 * sum(map(bool, counts))) / (4 * len(counts))
        return share * {" ": 0.6, ",": 0.85}.get(delimiter, 1)

    def fit(delimiter: str) -> float:
        """A semicolon may also part the tags in every row. It then cuts no numbers apart, nor the first line."""
        cells = [cell.strip() for line in filled[-4:] for cell in line.split(delimiter)[:64] if cell]
        numbers = sum(map(bool, map(_NUMBER.fullmatch, cells))) / max(len(cells), 1)
        return evenness(delimiter) + 0.4 * numbers + 0.2 * (unquoted[0].count(delimiter) == filled[-1].count(delimiter))

    best = max((each for each in candidates if evenness(each) > 0.4), key=fit, default=None)
    return best or ("," if "," in candidates else ";")


def split(lines: Iterable[str], delimiter: str, quoted: bool = True) -> Any:
    """For the few rows that are looked at one by one. Unlike Arrow, it takes rows of any width."""
    csv.field_size_limit(LONGEST_LINE)
    return csv.reader(
        (line.strip(" ") + "\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    """The cells in most rows."""
    named: int
    """The columns that the header names. A row may end early, or with empty cells."""

    def parse(
        self, block: bytes, types: Mapping[int, pa.DataType], decimal: str = "."
    ) -> tuple[list[pa.ChunkedArray], list[str]]:
        """A column for each name and a row for each line, and the lines that are damaged, which give empty rows.

        Columns have the `types` given for their positions if every cell fits, and are text otherwise.
        """
        block, delimiter = self._unpadded(block)
        bare = self._has_bare_quotes(block)
        odd: list[Any] = []
        try:
            table = self._read(block, delimiter, bare, types, decimal, odd)
        except pa.ArrowInvalid:
            odd.clear()
            table = self._read(block, delimiter, bare, {}, decimal, odd)
        if b'"' in block and not bare and len(table) + len(odd) < block.count(b"\n"):
            _check_quotes(block, delimiter)
        columns = [*table.columns, *[pa.chunked_array([pa.nulls(len(table), pa.string())])] * self.named][: self.named]
        if bare:
            columns = list(map(_unquoted, columns))
        if not odd:
            return columns, []
        if any(cells.type != pa.string() for cells in columns):
            return self.parse(block, {}) if delimiter == self.delimiter else self._tabbed().parse(block, {})
        return self._with_odd_rows(columns, odd, delimiter, bare)

    def _tabbed(self) -> Dialect:
        return Dialect("\t", self.width, self.named)

    def _unpadded(self, block: bytes) -> tuple[bytes, str]:
        """Without the spaces that line cells up, which Arrow would take for content."""
        if self.delimiter == " ":
            block = _rewritten(block, r"(?m)^[ \t]+|[ \t]+$", "")
            if b'"' in block:
                return re.sub(rb'("[^"\n]*")|[ \t]+', lambda match: match[1] or b"\t", block), "\t"
            return _rewritten(block, r"[ \t]+", "\t"), "\t"
        if b'"' in block and b'%s "' % self.delimiter.encode() in block:
            gap = b"%s +" % re.escape(self.delimiter.encode())
            block = re.sub(rb'("[^"]*")|' + gap, lambda match: match[1] or self.delimiter.encode(), block)
        return block, self.delimiter

    def _has_bare_quotes(self, block: bytes) -> bool:
        """Tab-separated text often has lone quotes, which would swallow the lines that follow."""
        if self.delimiter != "\t" or b'"' not in block:
            return False
        even = all(line.count(b"\t") == self.width - 1 for line in block.split(b"\n") if line.strip())
        return even and (self.width > 1 or not _is_well_quoted(block, "\t"))

    def _read(
        self, block: bytes, delimiter: str, bare: bool, types: Mapping[int, pa.DataType], decimal: str, odd: list[Any]
    ) -> pa.Table:
        def set_aside(row: Any) -> str:
            odd.append(row)
            return "skip"

        names = [str(position) for position in range(self.width)]
        own = pa.BufferOutputStream()  # Arrow's threads abort the process if they outlive a buffer of Python's
        own.write(block)
        return pyarrow.csv.read_csv(
            pa.BufferReader(own.getvalue()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(block) + 1, 2**31 - 1)),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=not bare and '"',
                newlines_in_values=not bare and b'"' in block,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={name: types.get(position, pa.string()) for position, name in enumerate(names)},
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=decimal,
                check_utf8=False,
            ),
        )

    def _with_odd_rows(
        self, columns: list[pa.ChunkedArray], odd: list[Any], delimiter: str, bare: bool
    ) -> tuple[list[pa.ChunkedArray], list[str]]:
        """Put back the rows that have another number of cells than most."""
        count = len(columns[0]) + len(odd)
        rows: Rows = [next(split([row.text], delimiter, not bare), []) for row in odd]
        too_long = [row for row in rows if any(map(str.strip, row[self.named :]))]
        if len(too_long) > max(DAMAGED_SHARE * count, count >= 20):
            raise SparringError(
                f"its header has {self.named} columns, but this row has more cells: {some(too_long[0], 12)}. "
                f"A cell that holds '{delimiter}' needs quotes; or give --delimiter, --decimal comma or --header-row"
            )
        # Where many rows end early, their last cells are empty. Where one does, it was cut off.
        cut_off = [row for row in rows if any(row) and len(row) < min(self.width, self.named) - 1]
        damaged = too_long + (cut_off if len(cut_off) <= max(DAMAGED_SHARE * count, 1) else [])
        left_out = set(map(id, damaged))
        is_odd = np.zeros(count, bool)
        is_odd[[row.number - 1 for row in odd]] = True
        order = np.where(is_odd, count - len(odd) + is_odd.cumsum(), (~is_odd).cumsum()) - 1
        mended = []
        for position, cells in enumerate(columns):
            own = [row[position] or None if position < len(row) and id(row) not in left_out else None for row in rows]
            mended.append(pa.chunked_array([*cells.chunks, pa.array(own, pa.string())]).take(order))
        return mended, [delimiter.join(row) for row in damaged]


def _rewritten(block: bytes, pattern: str, replacement: str) -> bytes:
    return pc.replace_substring_regex(pa.scalar(block, pa.large_binary()), pattern, replacement).as_py()


def _is_well_quoted(block: bytes, delimiter: str) -> bool:
    mark = re.escape(delimiter)
    cell = rf'(?:"(?:[^"]|"")*" *|[^"\n{mark}][^\n{mark}]*|)'
    whole = rf"^(?:{cell}[\n{mark}])*$"
    return pc.match_substring_regex(pa.scalar(block, pa.large_binary()), whole).as_py()


def _check_quotes(block: bytes, delimiter: str) -> None:
    if not _is_well_quoted(block, delimiter):
        line = next((line for line in block.split(b"\n") if line.count(b'"') % 2), b"")
        raise SparringError(f"a quote is left open near {line[:80].decode(errors='replace')}")


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type):
        return cells
    cells = cells.cast(pa.string())
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(cells, r'^"(?:[^"]|"")*"$'), inner, cells)
