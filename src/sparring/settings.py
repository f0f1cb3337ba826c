"""What a user can set. Each field is a flag, a TOML key and a keyword argument; nothing here imports torch."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How DATA is labelled, grouped and cut into samples."""

    label_column: str | None = None
    """The table column that holds the class."""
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
