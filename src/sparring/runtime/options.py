"""The options of `predict` and of a stream."""

from dataclasses import dataclass
from typing import Literal

from sparring.errors import SparringError
from sparring.options import EmbedOptions

PCM_TYPES = {"s16": "<i2", "s32": "<i4", "f32": "<f4", "u8": "u1"}


@dataclass(frozen=True, kw_only=True)
class PredictOptions(EmbedOptions):
    """Options of `predict`."""

    false_alarms: float | None = None
    """The share of usual samples to call unknown, such as 0.01, in place of the model's own."""
    events: bool = False
    """A row for each event of a recording, with its start and end, instead of one for each window."""
    shortest: float | None = None
    """Events: the seconds of the shortest one. Less is smoothed away. By default it suits the training labels."""
    format: Literal["table", "audacity", "raven"] = "table"
    """Events: a table, or tracks for a sound editor. OUT is then a .txt file, or a folder for several recordings."""
    pcm: Literal["s16", "s32", "f32", "u8"] = "s16"
    """Raw sound on standard input: the type of its little-endian samples. Give its rate with --rate."""
    pcm_channels: int = 1
    """Raw sound on standard input: how many channels are interleaved."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0, "shortest")
        self._require(1, "pcm_channels", most=64)
        if not self.events:
            self.refuse("shortest", "format", unless="--events")
        elif self.per_window:
            raise SparringError("Give --events or --per-window, not both.")
