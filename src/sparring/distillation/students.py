"""Which network a student is."""

import re
from typing import Any

from torch import nn

from sparring.backbones.encoder import Encoder, Projected
from sparring.data import InputSpec
from sparring.data.text.tokens import tokenizer_of
from sparring.distillation.options import DistillOptions
from sparring.distillation.sizes import largest_that_fits, require_room
from sparring.errors import SparringError
from sparring.modalities import modality_of
from sparring.model import Architecture, Model
from sparring.reading import as_path
from sparring.resolver import describe_encoder, names_public, own_copy
from sparring.storage.guards import DESCRIPTION
from sparring.tasks.task import Task

_NARROWEST, _FEWEST_CODES = 4, 16
_TOKEN_WIDTH, _HIDDEN, _DROPOUT = 64, 80, 0.1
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
    if spec.kind == "text":
        if options.student == "auto" and most:
            return largest_that_fits(lambda share: complete(_bilstm("auto", spec, share), share), teacher, most)
        return require_room(complete(_bilstm(options.student, spec)), teacher, most)
    if options.student != "auto":
        return require_room(complete(describe_encoder(options.student, spec)), teacher, most)
    full = describe_encoder("small", spec)
    if codes and spec.kind == "audio":
        # Few clips teach far more through pretraining's stem, which knows a sound at another pitch.
        full |= {name: modality_of(spec).joined_encoder()[name] for name in ("stem", "layers")}
    return largest_that_fits(lambda share: complete(_narrowed(full, share), share), teacher, most)


def _narrowed(small: dict[str, Any], share: float) -> dict[str, Any]:
    def narrow(width: int) -> int:
        return max(int(width * share), _NARROWEST)

    layers = [[narrow(width), *rest] for width, *rest in small["layers"]]
    stem = {name: list(map(narrow, value)) if name == "widths" else value for name, value in small["stem"].items()}
    return {**small, "stem": stem, "layers": layers, "hidden": narrow(small["hidden"])}


def _bilstm(name: str, spec: InputSpec, share: float = 1.0) -> dict[str, Any]:
    sizes = re.fullmatch(r"auto|bilstm(?:-([1-9][0-9]{0,3})-([1-9][0-9]{0,3}))?", name)
    if not sizes:
        raise SparringError(
            f"A student of text is bilstm, bilstm-EMBEDDING-HIDDEN as in bilstm-64-80, or hf:NAME; not '{name}'."
        )
    # The table of tokens is most of the size, so it shrinks the faster.
    usual = (max(int(width), _NARROWEST) for width in (_TOKEN_WIDTH * share, _HIDDEN * share**0.5))
    token_width, hidden = (int(given or width) for given, width in zip(sizes.groups(), usual, strict=True))
    widths = {"vocabulary": tokenizer_of(spec).get_vocab_size(), "token_width": token_width, "hidden": hidden}
    return {"family": "bilstm", "pad": spec.pad, **widths, "dropout": _DROPOUT}
