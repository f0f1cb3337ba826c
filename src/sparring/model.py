"""A model: preprocessing, an encoder, and whichever of views, projection head and classifier it has."""

import copy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from sparring.backbones.catalogue import build_encoder, build_head
from sparring.backbones.encoder import Encoder
from sparring.backbones.standardise import Standardise
from sparring.data import InputSpec
from sparring.data.notes import some
from sparring.modalities import modality_of
from sparring.storage.saved import Saved
from sparring.tasks.fitted import Seen
from sparring.tasks.kinds import TASKS
from sparring.tasks.novelty import Novelty
from sparring.tasks.task import Task
from sparring.views.pipeline import build_views


@dataclass(frozen=True)
class Architecture:
    encoder: dict[str, Any]
    head: list[int] = field(default_factory=list)
    """Widths of the projection head's layers."""
    views: list[dict[str, Any]] = field(default_factory=list)
    classes: list[Any] = field(default_factory=list)
    """Names of the classifier's outputs: classes, tags or quantities."""
    readout: Literal["embedding", "feature_map", "output", "measured"] = "embedding"
    """What the classifier reads. `measured` is the embedding, then the measures of the sample's parts."""
    readout_width: int = 0
    task: str = ""
    """A key of `TASKS`. Without it, `classes` says whether this is a classifier or an encoder."""
    facts: dict[str, Any] = field(default_factory=dict)
    """The task's."""


class Model(Saved):
    """Called on a batch as the readers give it, it returns its classifier's logits or values, else embeddings."""

    def __init__(self, spec: InputSpec, architecture: Architecture, encoder: Encoder | None = None) -> None:
        super().__init__()
        kind = architecture.task or ("classes" if architecture.classes else Task.kind)
        self.task = TASKS[kind](architecture.classes, copy.deepcopy(architecture.facts))
        self.spec, self.architecture = spec, replace(architecture, facts=self.task.facts)
        self.modality = modality_of(spec)
        self.parts = self.modality.parts(spec)
        self.standardise = Standardise(spec.mean, spec.std)
        self.encoder = build_encoder(architecture.encoder, spec.shape) if encoder is None else encoder
        self.head = build_head(self.encoder.width, architecture.head)
        self.views = build_views(architecture.views, self.standardise)
        self.classifier = self.task.head(architecture.readout_width)
        self.novelty, self.seen = Novelty(), Seen()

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

    def encode(self, standardised: Tensor) -> Tensor:
        """What the classifier and the novelty read of the encoder."""
        if self.architecture.readout == "feature_map":
            return self.encoder.feature_map(standardised).flatten(1)
        return self.encoder(standardised) if self.architecture.readout == "output" else self.encoder.embed(standardised)

    def read_out(self, standardised: Tensor) -> Tensor:
        """The features that the classifier reads."""
        encoded = self.encode(standardised)
        return self._read(encoded, self.parts(standardised) if self.architecture.readout == "measured" else None)

    def _read(self, encoded: Tensor, measures: Tensor | None) -> Tensor:
        if self.architecture.readout != "measured" or measures is None:
            return encoded
        return torch.cat([encoded, measures.flatten(1)], 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.embed(x) if self.classifier is None else self.classifier(self.read_out(self.standardise(x)))

    @property
    def knows_usual(self) -> bool:
        """Whether its novelty has been fitted."""
        return self.novelty.thresholds is not None

    @property
    def answer_names(self) -> list[str]:
        parts = self.task.explains and self.novelty.part_weights is not None
        return list(dict.fromkeys([self.task.output_name, *["novelty"] * self.knows_usual, *["parts"] * parts]))

    def answers(self, x: Tensor) -> dict[str, Tensor]:
        """All that `predict` needs of the weights, under `answer_names`. `decoding` says how to read them."""
        if not self.knows_usual:
            return {self.task.output_name: self(x)}
        standardised = self.standardise(x)
        measured = self.novelty.part_weights is not None or self.architecture.readout == "measured"
        return self.answers_from(self.encode(standardised), self.parts(standardised) if measured else None)

    def answers_from(self, encoded: Tensor, measures: Tensor | None = None) -> dict[str, Tensor]:
        """`answers`, from what `encode` and `parts` give."""
        found = self.novelty(encoded, measures) if self.knows_usual else {}
        if self.classifier is not None:
            found[self.task.output_name] = self.classifier(self._read(encoded, measures))
        return {name: found[name] for name in self.answer_names if name in found}

    def decoding(self) -> dict[str, Any]:
        """JSON for `runtime.decoding.decoder_for`."""
        description = self.task.description() | ({"names": self.parts.names} if self.task.explains else {})
        thresholds = self.novelty.thresholds
        return description | ({} if thresholds is None else {"thresholds": thresholds.tolist()})

    def with_task(self, task: Task, width: int = 0, **changes: Any) -> Model:
        """A model that shares this one's encoder, head and views, with the task's new layer on `width` features."""
        new: dict[str, Any] = {"task": task.kind, "classes": task.names, "facts": task.facts, "readout_width": width}
        model = Model(self.spec, replace(self.architecture, **new | changes), self.encoder)
        model.head, model.views, model.info = self.head, self.views, dict(self.info)
        model.info.pop("probe", None)  # the scores of another head
        model.seen.inherit(self.seen)
        return model

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows, in place of every layer."""
        gives = self.task.gives.format(names=some(self.classes, 10), width=self.output_width)
        size, steps = sum(p.numel() for p in self.parameters()), self.info.get("steps", 0)
        takes = self.modality.in_words()
        printer.text(f"Sparring model from {takes} to {gives}: {size:,} parameters, trained for {steps:,} steps")

    def description(self) -> dict[str, Any]:
        return {"kind": "encoder", "input": self.spec.to_json(), "architecture": asdict(self.architecture)}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: nn.Module | None = None) -> Model:
        spec, architecture = InputSpec.from_json(stored["input"]), Architecture(**stored["architecture"])
        return cls(spec, architecture, build_encoder(architecture.encoder, spec.shape, encoder))
