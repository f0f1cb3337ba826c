"""Which network a student is."""

import re
from typing import Any

from torch import nn

from sparring.backbones.encoder import Encoder, Projected
from sparring.data import InputSpec
from sparring.distillation.options import DistillOptions
from sparring.distillation.sizes import largest_that_fits, require_room
from sparring.modalities import modality_of
from sparring.model import Architecture, Model
from sparring.reading import as_path
from sparring.resolver import describe_encoder, names_public, own_copy
from sparring.storage.guards import DESCRIPTION
from sparring.tasks.task import Task

_FEWEST_CODES = 16
_PLAIN_NAMES = r"auto|small|bilstm[-0-9]*|resnet(18|50).*|lenet5(-half)?|wrn-.*"


def starts_trained(options: DistillOptions) -> bool:
    """Whether `--student` names weights, and not only a network."""
    name: Any = options.student
    if isinstance(name, str) and name.startswith("timm:"):
        return options.start != "scratch"
    if isinstance(name, str) and re.fullmatch(_PLAIN_NAMES, name):
        return False
    return isinstance(name, Model) or names_public(name) or (as_path(name) / DESCRIPTION).is_file()


def new_student(
    options: DistillOptions,
    spec: InputSpec,
    teacher: nn.Module,
    task: Task,
    width: int,
    codes: int = 0,
    start: Model | None = None,
) -> Model:
    """If `task` has no head, it gives `width` features. With `codes`, its outputs come through at most so many values.

    `start` is what `--student` names, if that is trained.
    """

    def complete(description: dict[str, Any], share: float = 1.0, encoder: Encoder | None = None) -> Model:
        rank = min(codes, max(round(codes * share), _FEWEST_CODES))
        if rank or not task.predicts:
            sizes: dict[str, Any] = {"width": rank} if task.predicts else {"width": width, "rank": rank or None}
            description = {"family": "projected", "inner": description, **sizes}
            encoder = Projected(encoder, **sizes) if encoder else None
        model = Model(spec, Architecture(description), encoder)
        return model.with_task(task, model.encoder.embedding_width) if task.predicts else model

    most = options.max_kilobytes
    if start is not None:
        encoder = own_copy(start.encoder).requires_grad_()
        return require_room(complete(start.architecture.encoder, encoder=encoder), teacher, most)
    name, modality = options.student, modality_of(spec)
    if (name != "auto" or not most) and (named := modality.student_named(name)):
        return require_room(complete(named), teacher, most)
    if name != "auto":
        return require_room(complete(describe_encoder(name, spec)), teacher, most)
    return largest_that_fits(lambda share: complete(modality.student(share, bool(codes)), share), teacher, most)
