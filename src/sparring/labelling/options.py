"""The options of `suggest`, `search`, `audit` and `label`."""

from dataclasses import dataclass
from pathlib import Path

from sparring.options import OutputOptions

MOST_SUGGESTIONS = 10_000


@dataclass(frozen=True, kw_only=True)
class SuggestOptions(OutputOptions):
    """Options of `suggest`."""

    count: int = 30
    """How many samples to suggest."""
    append: bool = False
    """Add the rows to OUT and keep those that it has, whose labels count too."""
    seed: int = 0
    """Decides which part of a large data set is considered."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "count", most=MOST_SUGGESTIONS)
        self._require(0, "seed")


@dataclass(frozen=True, kw_only=True)
class SearchOptions(OutputOptions):
    """Options of `search`."""

    count: int = 50
    """The most samples to list."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "count")


@dataclass(frozen=True, kw_only=True)
class LabelOptions(OutputOptions):
    """Options of `label`."""

    labels: Path | None = None
    """The `id,label` file to fill, which is made if it does not exist."""
    classes: tuple[str, ...] = ()
    """Class names to offer from the start. More can be added on the page."""
    start_from: Path | None = None
    """Labels in any form that --labels reads elsewhere, to copy into a new --labels file."""
    port: int = 0
    """The port on this machine. By default any free one."""
    no_browser: bool = False
    """Only print the page's address."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0, "port", most=65535)
        if isinstance(self.classes, str):
            object.__setattr__(self, "classes", (self.classes,))
