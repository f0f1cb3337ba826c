"""Everything that turns a file into a network's input. A model stores it."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from sparring.errors import SparringError

Kind = Literal["image", "audio", "series", "text"]
KIND_NAMES: dict[Kind, str] = {"image": "images", "audio": "audio", "series": "sensor series", "text": "text"}


@dataclass(frozen=True)
class InputSpec:
    kind: Kind
    shape: tuple[int, ...]
    """One window, channels first."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    paper: bool = False
    """Whether the published front end is used: a centre crop, or its spectrograms."""
    pixel_range: tuple[float, float] = (0.0, 1.0)
    """Images: the fractions of full scale that become 0 and 1."""
    full_scale: float | None = None
    """Images: white in the types that have none of their own, such as floats, if the data had any."""
    bits: int = 8
    """Images: the depth of the data's integer pixels, by which counts stored as floats are read."""
    rate: float | None = None
    """Audio and sensors: samples a second."""
    span: float | None = None
    """Audio: the seconds in one window."""
    fft: int | None = None
    """Audio: samples in one spectrogram frame."""
    window: int | None = None
    """Sensors: time steps in a window."""
    hop: int | None = None
    """Sensors: time steps between windows. Audio: samples between spectrogram frames."""
    channels: tuple[str, ...] = ()
    """Sensors: the column names, if the data had any."""
    tokenizer: str | None = field(default=None, repr=False)
    """Text: as the tokenizers library stores it. `shape` is the most tokens that are read."""
    pad: int = 0
    """Text: the id that fills a batch's shorter rows."""

    def to_json(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "InputSpec":
        try:
            fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
            spec = cls(**fields)
            sound = (
                spec.kind in KIND_NAMES
                and all(isinstance(side, int) and side > 0 for side in spec.shape)
                and len(spec.mean) == len(spec.std) == (0 if spec.kind == "text" else spec.shape[0])
                and all(map(math.isfinite, spec.mean + spec.std))
                and min(spec.std, default=1) > 0
            )
        except (AttributeError, IndexError, TypeError) as error:
            raise SparringError(f"The stored preprocessing cannot be read: {error}") from error
        if not sound:
            raise SparringError("The stored preprocessing is damaged: its kind, shape, mean or std is wrong.")
        return spec

    def layout(self) -> dict[str, Any]:
        """What decides the windows' values; the statistics only describe them."""
        return {key: value for key, value in self.to_json().items() if key not in ("mean", "std")}


def unmeasured(kind: Kind, shape: tuple[int, ...], **fields: Any) -> InputSpec:
    """A spec whose statistics `load` has yet to fill in."""
    return InputSpec(kind, shape, (0.0,) * shape[0], (1.0,) * shape[0], **fields)
