"""A model: preprocessing, an encoder, and whichever of views, projection head and classifier it has."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from torch import Tensor, nn

from sparring.backbones.catalogue import build_encoder, build_head
from sparring.backbones.encoder import Encoder
from sparring.backbones.standardise import Standardise
from sparring.data import InputSpec
from sparring.data.notes import some
from sparring.data.spec import KIND_NAMES
from sparring.modalities import modality_of
from sparring.storage.saved import Saved
from sparring.tasks.classes import Classes
from sparring.tasks.task import FEATURES
from sparring.views.pipeline import build_views


@dataclass(frozen=True)
class Architecture:
    encoder: dict[str, Any]
    head: list[int] = field(default_factory=list)
    """Widths of the projection head's layers."""
    views: list[dict[str, Any]] = field(default_factory=list)
    classes: list[Any] = field(default_factory=list)
    readout: Literal["embedding", "feature_map"] = "embedding"
    """What the classifier reads."""
    readout_width: int = 0


class Model(Saved):
    """Called on a batch as the readers give it, it returns class logits if it has classes, else embeddings."""

    def __init__(self, spec: InputSpec, architecture: Architecture, encoder: Encoder | None = None) -> None:
        super().__init__()
        self.spec, self.architecture = spec, architecture
        self.modality, self.task = (
            modality_of(spec),
            Classes(architecture.classes) if architecture.classes else FEATURES,
        )
        self.standardise = Standardise(spec.mean, spec.std)
        self.encoder = build_encoder(architecture.encoder, spec.shape) if encoder is None else encoder
        self.head = build_head(self.encoder.width, architecture.head)
        self.views = build_views(architecture.views, self.standardise)
        self.classifier = self.task.head(architecture.readout_width)

    @property
    def classes(self) -> list[Any]:
        return self.architecture.classes

    @property
    def output_width(self) -> int:
        return self.encoder.embedding_width if self.classifier is None else self.classifier.out_features

    def made_up(self, count: int) -> Tensor:
        """Inputs that need no data, on the model's device."""
        return self.modality.made_up(count, self.standardise.mean.device)

    @property
    def thread_safe(self) -> bool:
        """Whether it may run on several batches at once. A user's own module may keep state."""
        return bool(self.architecture.encoder["family"] != "custom")

    def embed(self, x: Tensor) -> Tensor:
        return self.encoder.embed(self.standardise(x))

    def project(self, x: Tensor) -> Tensor:
        """What the contrastive loss sees, before it is normalised."""
        return self.head(self.encoder(self.standardise(x)))

    def read_out(self, standardised: Tensor) -> Tensor:
        """The features that the classifier reads."""
        if self.architecture.readout == "feature_map":
            return self.encoder.feature_map(standardised).flatten(1)
        return self.encoder.embed(standardised)

    def forward(self, x: Tensor) -> Tensor:
        return self.embed(x) if self.classifier is None else self.classifier(self.read_out(self.standardise(x)))

    def with_classifier(self, classes: list[Any], width: int, **changes: Any) -> "Model":
        """A model that shares this one's encoder, head and views, with a new linear layer on `width` features."""
        architecture = replace(self.architecture, classes=classes, readout_width=width, **changes)
        model = Model(self.spec, architecture, self.encoder)
        model.head, model.views, model.info = self.head, self.views, dict(self.info)
        return model

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows, in place of every layer."""
        shape = "" if self.spec.kind == "text" else f" of shape {self.spec.shape}"
        gives = f"the classes {some(self.classes, 10)}" if self.task.predicts else f"{self.output_width} values"
        size, steps = sum(p.numel() for p in self.parameters()), self.info.get("steps", 0)
        takes = KIND_NAMES[self.spec.kind] + shape
        printer.text(f"Sparring model from {takes} to {gives}: {size:,} parameters, trained for {steps:,} steps")

    def description(self) -> dict[str, Any]:
        return {"kind": "encoder", "input": self.spec.to_json(), "architecture": asdict(self.architecture)}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: nn.Module | None = None) -> "Model":
        spec, architecture = InputSpec.from_json(stored["input"]), Architecture(**stored["architecture"])
        return cls(spec, architecture, build_encoder(architecture.encoder, spec.shape, encoder))
