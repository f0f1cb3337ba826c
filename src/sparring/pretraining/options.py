"""The options of `pretrain`."""

from dataclasses import dataclass
from typing import Literal

from sparring.errors import SparringError
from sparring.options import MAX_BLOCKS, TrainOptions

# Eight times the published width, and 64 times its cost.
_WIDEST_VIEWMAKER = 256


@dataclass(frozen=True, kw_only=True)
class PretrainOptions(TrainOptions):
    """Options of `pretrain`."""

    views: Literal["auto", "learned", "expert", "noise"] = "auto"
    """`auto` is what measured best; `learned` knows nothing of the domain; `noise` learns nothing, as a control."""
    objective: Literal["simclr", "instdisc"] = "simclr"
    """Contrast views within a batch, or against a memory bank."""
    budget: float | Literal["auto"] | None = None
    """The size of the viewmaker's change, or of the noise; 0 leaves it out, and `auto` steers it."""
    preset: Literal["default", "paper"] = "default"
    """`paper` takes the published networks, loss and settings."""
    update: Literal["one-pass", "alternating"] = "one-pass"
    """`alternating` is the published update: a separate pass for the viewmaker."""
    temperature: float | None = None
    """Of the contrastive loss."""
    viewmaker: Literal["auto", "levels", "network"] = "auto"
    """What learns the views: a constant for each channel, or the convolutional network. Its options imply it."""
    norm: Literal["l1", "l2"] = "l1"
    """How the viewmaker's budget is measured."""
    blocks: int | None = None
    """The viewmaker network's residual blocks, 0 to 5."""
    viewmaker_width: int | None = None
    """Channels of the viewmaker network's first layer."""
    frequency_domain: bool = False
    """Let the viewmaker network work on the input's cosine transform."""
    downsample: int | None = None
    """Let the viewmaker network work at a resolution this many times lower."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.budget, str) and self.budget != "auto":
            raise SparringError("--budget must be a number or 'auto'.")
        if self.budget != "auto":
            self._require(0, "budget")
        if self.views == "expert" and self.budget is not None:
            raise SparringError("--budget does not apply to --views expert.")
        if self.views == "expert" or self.budget == 0:
            self.refuse("norm", unless="views that have a budget")
        if self.asks_for_viewmaker and (self.views in ("expert", "noise") or self.budget == 0):
            raise SparringError("The viewmaker's options do not apply to --views expert, --views noise or --budget 0.")
        if self.viewmaker == "levels" and (self.network_options or self.preset == "paper"):
            raise SparringError(
                "--preset paper and the network's own options, such as --blocks, need --viewmaker network."
            )
        self._require(1e-3, "temperature")
        self._require(0, "blocks", most=MAX_BLOCKS)
        self._require(1, "downsample")
        self._require(1, "viewmaker_width", most=_WIDEST_VIEWMAKER)

    @property
    def network_options(self) -> dict[str, int]:
        """What was set of the convolutional viewmaker."""
        given = {name: getattr(self, name) for name in ("blocks", "downsample", "frequency_domain")}
        given["width"] = self.viewmaker_width
        return {name: value for name, value in given.items() if value is not None and value is not False}

    @property
    def asks_for_viewmaker(self) -> bool:
        return bool(self.network_options) or self.viewmaker != "auto" or self.update == "alternating"
