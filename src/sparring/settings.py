"""What a user can set. Each field is a flag, a TOML key and a keyword argument. No torch here."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from sparring.errors import SparringError

Kind = Literal["image", "audio", "series", "text"]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "days"]
DateOrder = Literal["day-first", "month-first"]
Decimal = Literal["point", "comma"]
EachRow = Literal["step", "series"]

LARGEST_SIZE = 1024
_CHOICES = {"kind": Kind, "time_unit": TimeUnit, "date_order": DateOrder, "decimal": Decimal, "each_row": EachRow}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How DATA is read, labelled, grouped and cut into samples. What is not set is worked out from the data."""

    kind: Kind | None = None
    """What the files hold."""
    label_column: str | None = None
    """The table column that holds the label. `a,b` names several, for tags or quantities."""
    labels: Path | None = None
    """A `file,label` or `file,start,end,label` table, which may cover only some files."""
    file_column: str | None = None
    """The column of the --labels table that names the file."""
    span_columns: str | None = None
    """The columns of the --labels table that hold a span's start and end, as `START,END`; or `none`."""
    label_pattern: str | None = None
    """A regular expression on file names or paths; its first group, or else its match, is the label."""
    background: str | None = None
    """The class of the time that no label or span covers, in recordings that have any."""
    group_column: str | None = None
    """The table column, such as the person, whose values a split keeps whole; or `none`."""
    group_pattern: str | None = None
    """A regular expression on file names; its first group, or else its match, names the group."""
    text_column: str | None = None
    """The table column that holds the text, unless it has a usual name such as `text` or `sentence`."""
    sheet: str | None = None
    """Tables: the sheet of a workbook to read."""
    header_row: int | None = None
    """Tables: the line that holds the column names, counted from 1; 0 if there is none."""
    delimiter: str | None = None
    """Tables: the character between cells, or `tab` or `space`."""
    decimal: Decimal | None = None
    """Tables: the decimal mark. The other mark groups thousands."""
    each_row: EachRow | None = None
    """Sensor tables: whether a row is one time step or a whole series."""
    time_column: str | None = None
    """Sensor tables: the column that holds the time; `date,time` for two; or `none`."""
    time_unit: TimeUnit | None = None
    """Sensor tables: what a numeric time column counts. `days` are a spreadsheet's."""
    date_order: DateOrder | None = None
    """Sensor tables: how to read a date such as 03/04/2024."""
    channels: tuple[str, ...] | None = None
    """Sensors: the only columns to use."""
    ignore_columns: tuple[str, ...] | None = None
    """Sensors: columns to leave out."""
    scale: tuple[str, ...] | None = None
    """Sensors: a factor that brings values to the model's units, as `9.81`, or `acc_x=9.81` for one channel."""
    array: str | None = None
    """The name of the array to read from an .npz, .mat or HDF5 file."""
    axes: str | None = None
    """An array's axes in order, of n (samples), c (channels), t (time), h and w; such as `ntc`."""
    size: int | None = None
    """Images: the side in pixels that they are resized to."""
    rate: float | None = None
    """Samples a second: of a table without time, or else after resampling."""
    window: float | None = None
    """The length of a window: time steps for sensors, seconds for audio."""
    hop: float | None = None
    """The distance between the starts of windows, in the same unit."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *get_args(choices)):
                self._refuse(name, "one of " + ", ".join(get_args(choices)))
        for name, (least, most) in {"size": (1, LARGEST_SIZE), "header_row": (0, 100_000)}.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                self._refuse(name, f"a whole number from {least} to {most:,}")
        for name, most in {"rate": 10**12, "window": 10**6, "hop": 10**9}.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and 0 < value <= most):
                self._refuse(name, f"a positive number of at most {most:,}")
            if name != "rate" and value and value == int(value):
                object.__setattr__(self, name, int(value))
        for name in ("channels", "ignore_columns", "scale"):  # Python and JSON also give a list, or one value
            if (value := getattr(self, name)) is not None:
                values = [value] if isinstance(value, str | int | float) else value
                object.__setattr__(self, name, tuple(map(str, values)) or None)
        if isinstance(self.label_column, list | tuple):
            object.__setattr__(self, "label_column", ",".join(self.label_column))
        if self.group_column is not None and self.group_pattern is not None:
            raise SparringError("Give --group-column or --group-pattern, not both.")
        if self.label_pattern is not None and (self.labels or self.label_column):
            raise SparringError("Give --label-pattern without --labels and --label-column.")

    def _refuse(self, name: str, expected: str) -> None:
        raise SparringError(f"{flag(name)} is {expected}, not {getattr(self, name)!r}.")

    def chosen(self) -> dict[str, Any]:
        """The parts of the reading that are set."""
        return {part.name: value for part in fields(Reading) if (value := getattr(self, part.name)) is not None}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
