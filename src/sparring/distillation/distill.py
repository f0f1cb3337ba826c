"""`distill`: a small student from a teacher, with or without data."""

import time
from typing import Any

from sparring.backbones.public.text import HubText
from sparring.distillation import live
from sparring.distillation.options import DistillOptions
from sparring.distillation.precomputed import plan as precomputed
from sparring.distillation.recipe import method_for
from sparring.distillation.sources import Sources, sources_of
from sparring.distillation.students import starts_trained
from sparring.distillation.teacher import open_teacher
from sparring.distillation.text import plan as text
from sparring.errors import SparringError
from sparring.model import Model
from sparring.reading import Data, Location
from sparring.resolver import is_public, resizes_pictures
from sparring.training.jobs import Job, Resumption
from sparring.training.runs import claimed_alone, start


def distill(
    teacher: Any,
    out: Location | None = None,
    *,
    data: Data | None = None,
    proxy: Data | None = None,
    labelled: Data | None = None,
    test: Data | None = None,
    started: float | None = None,
    **options: Any,
) -> Model:
    """Train a small student to do what `teacher` does: on unlabelled `data`, on a `proxy` for it, or on neither.

    `teacher` is a model or its folder, `timm:NAME`, `hf:NAME`, `module:function` or a torch module, and is never
    changed. It is first fitted to the few samples in `labelled`. `test` only scores the finished student.
    `options` are the fields of `sparring.distillation.options.DistillOptions`.
    """
    started, chosen = started or time.monotonic(), DistillOptions(**options)
    method = method_for(chosen, data is not None or labelled is not None, proxy is not None)
    student = chosen.student if starts_trained(chosen) else None
    with claimed_alone(out, chosen, teacher, student, data, proxy, labelled, test) as (device, folder):
        opened = open_teacher(teacher, chosen.classes)
        model = opened.model
        sources = sources_of(data, labelled, test, chosen, model)
        if chosen.loss == "labels" and sources.labelled is None:
            raise SparringError("--loss labels needs --labelled DATA.")
        if not (model and model.spec.kind == "text"):
            chosen.refuse("max_tokens", unless="a teacher that reads text")
        elif sources.data is None:
            raise SparringError("A text teacher needs --data: unlabelled text like that which the student will read.")
        if model and isinstance(model.encoder, HubText) and student is None:
            job = text.plan(opened, sources, chosen, started, device, folder)
        else:
            chosen.refuse("schedule", "teacher_epochs", unless="a BiLSTM student of a text teacher")
            if _precomputes_answers(model, sources, chosen):
                job = precomputed.plan(opened, sources, chosen, started, device, folder)
            else:
                job = live.plan(opened, method, sources, proxy, chosen, device)
        return start(job, chosen, started, device, folder)


def _precomputes_answers(teacher: Model | None, sources: Sources, options: DistillOptions) -> bool:
    """Whether the teacher answers once, before the student starts, and so need not take the student's inputs."""
    if sources.data is None:
        if options.loss == "hard":
            raise SparringError("--loss hard needs --data.")
        return False
    if sources.labelled or options.loss == "hard" or starts_trained(options):
        return True
    return bool(teacher and is_public(teacher) and not (options.loss == "both" and resizes_pictures(teacher)))


def reopen(config: dict[str, Any], student: Model, resumption: Resumption) -> Job[Model]:
    return (precomputed if "kept" in config else live).reopen(config, student, resumption)
