"""Everything that turns a file into a network's input. A model stores it."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from sparring.errors import SparringError
from sparring.settings import Kind, Reading

KIND_NAMES: dict[Kind, str] = {"image": "images", "audio": "audio", "series": "sensor series", "text": "text"}
_DESCRIPTIVE = ("mean", "std", "levels", "paces", "reading")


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
    # The fields below are stored only where they are set, so that older fingerprints still match.
    whole: bool = False
    """Sensors: whether a last window ends at the last step, so that every step is in one."""
    stride: float | None = None
    """Audio: the seconds between the starts of windows. Without it, a clip is cut into equal pieces."""
    resample: str = "bilinear"
    """Images: the name of Pillow's filter for resizing."""
    crop: float | None = None
    """Images: the share that is kept of the centre, after the shorter side is resized. Without it, all is kept."""
    background: float = 1.0
    """Images: the grey that transparency is laid over."""
    levels: tuple[tuple[float, ...], ...] = field(default=(), compare=False, repr=False)
    """Sensors: quantiles of the size of each sensor's windows, at its first channel. Other units show against them."""
    paces: tuple[float, ...] = field(default=(), compare=False, repr=False)
    """Sensors: the seconds between each channel's values, if some come only on every few rows."""
    reading: Reading = field(default=Reading(), compare=False, repr=False)
    """How the training data was read. Later data is read alike, where that fits it."""

    @property
    def side(self) -> int | None:
        """Of a picture, as `--size` gives it."""
        return self.shape[-1] if self.kind == "image" else None

    @property
    def is_grey_or_rgb(self) -> bool:
        return self.kind == "image" and self.shape[0] in (1, 3)

    @property
    def is_waveform(self) -> bool:
        return self.kind == "audio" and self.fft is None

    @property
    def any_length(self) -> bool:
        """Whether the data decides how long a window is, as for a public audio model."""
        return self.is_waveform and self.stride is None

    def to_json(self) -> dict[str, Any]:
        parts = fields(self)
        later = parts[[part.name for part in parts].index("whole") :]
        stored = {p.name: getattr(self, p.name) for p in parts if p not in later or getattr(self, p.name) != p.default}
        return {key: _as_json(value) for key, value in stored.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> InputSpec:
        try:
            parts = {key: _as_tuples(value) for key, value in stored.items()}
            parts["reading"] = Reading(**stored.get("reading", {}))
            spec = cls(**parts)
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
        return {key: value for key, value in self.to_json().items() if key not in _DESCRIPTIVE}


def _as_json(value: Any) -> Any:
    if isinstance(value, Reading):
        return {key: _as_json(part) for key, part in value.chosen().items()}
    return list(map(_as_json, value)) if isinstance(value, tuple) else value


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def unmeasured(kind: Kind, shape: tuple[int, ...], **parts: Any) -> InputSpec:
    """A spec whose statistics `load` has yet to fill in."""
    return InputSpec(kind, shape, (0.0,) * shape[0], (1.0,) * shape[0], **parts)
