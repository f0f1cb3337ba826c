"""What a user can set. Each field is a flag, a TOML key and a keyword argument. No torch here."""

from dataclasses import dataclass
from pathlib import Path

from sparring.errors import SparringError


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How DATA is labelled, grouped and cut into samples."""

    label_column: str | None = None
    """The table column that holds the class."""
    text_column: str | None = None
    """The table column that holds the text, unless it has a usual name such as `text` or `sentence`."""
    labels: Path | None = None
    """A `file,label` table, which may cover only some files."""
    group_column: str | None = None
    """The table column, such as the person, whose values a split keeps whole."""
    group_pattern: str | None = None
    """A regular expression on file names; its first group, or else its match, names the group."""
    size: int | None = None
    """Images: the side in pixels that they are resized to."""
    rate: float | None = None
    """Audio and sensors: samples a second after resampling."""
    window: int | None = None
    """Sensors: time steps in a window."""
    hop: int | None = None
    """Sensors: time steps between the starts of windows."""

    def __post_init__(self) -> None:
        limits = {"size": (1, 4096), "window": (2, 1_000_000), "hop": (1, 10**9)}
        for name, (least, most) in limits.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                raise SparringError(f"--{name} is a whole number from {least} to {most:,}, not {value!r}.")
        if self.rate is not None and not (isinstance(self.rate, int | float) and 0 < self.rate <= 1e9):
            raise SparringError(f"--rate is a positive number of samples a second, not {self.rate!r}.")
        if self.group_column is not None and self.group_pattern is not None:
            raise SparringError("Give --group-column or --group-pattern, not both.")
