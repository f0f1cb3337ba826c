"""The options of `dagan`."""

from dataclasses import dataclass

from sparring.options import RunOptions


@dataclass(frozen=True, kw_only=True)
class DaganOptions(RunOptions):
    """Options of `dagan`."""

    width: int = 16
    """Channels of the first layer of the generator and of the critic."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(2, "width", most=256)
