"""`distill`: a small student from a teacher, with or without data."""

import time
from dataclasses import asdict, replace
from typing import Any

import torch

from sparring.analysis.latency import operations
from sparring.backbones.hub_text import HubText
from sparring.backbones.taps import Taps
from sparring.data import InputSpec, Samples
from sparring.data.images.fitting import LONGEST_SIDE
from sparring.devices import seeded
from sparring.distillation.figures import TeacherComparison
from sparring.distillation.inheritance import inherit
from sparring.distillation.method import tapped
from sparring.distillation.options import DistillOptions
from sparring.distillation.recipe import DistillationRecipe, distillation, inherits, method_for
from sparring.distillation.students import student_architecture
from sparring.distillation.teacher import Teacher, check_unchanged, open_again
from sparring.distillation.text import plan as text_plan
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.model import Model
from sparring.reading import Data, Location, read, without_labels
from sparring.resolver import Backbone, initialise, resolve
from sparring.training.jobs import Job, Resumption
from sparring.training.runs import claimed_alone, start
from sparring.training.sources import read_if_kept, read_unchanged, remembered

CPU = torch.device("cpu")
# Of photographs, for a student whose teacher's data is unknown.
_USUAL_MEAN, _USUAL_SPREAD = 0.45, 0.27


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
    changed. `labelled` is a few labelled texts, for a teacher of text. `test` only scores the finished student.
    `options` are the fields of `sparring.distillation.options.DistillOptions`.
    """
    started, chosen = started or time.monotonic(), DistillOptions(**options)
    method = method_for(chosen, data is not None, proxy is not None)
    with claimed_alone(out, chosen, teacher, data, proxy, labelled, test) as (device, folder):
        opened = resolve(teacher)
        if isinstance(opened.network, HubText):
            sources = {"data": data, "labelled": labelled, "test": test}
            job = text_plan.plan(opened, sources, chosen, started, device, folder)
        elif labelled is not None or chosen.loss in ("hard", "labels"):
            raise SparringError("--labelled, --loss hard and --loss labels are for a teacher that reads text.")
        else:
            chosen.refuse("schedule", "teacher_epochs", "max_tokens", unless="a teacher that reads text")
            job = _plan(opened, method, proxy if data is None else data, test, chosen, device)
        return start(job, chosen, started, device, folder)


def _plan(
    opened: Backbone, method: str, source: Data | None, test: Data | None, options: DistillOptions, device: torch.device
) -> Job[Model]:
    has_data, unlabelled = method == "transfer", replace(options, labels=None)
    if opened.spec is not None or not has_data:
        unlabelled = without_labels(options)  # else the label column is needed, to keep it from being a channel
    spec = _input_spec(opened, source if has_data else None, unlabelled)
    samples = None if source is None else read(source, unlabelled, spec)
    held_out = None if test is None else read(test, options, spec)
    with seeded(CPU, options.seed):
        teacher = Teacher(opened.network, _example(spec))
        if method not in ("transfer", "uniform", "gaussian"):
            teacher.require_gradients()
        student = _student(opened, teacher, spec, options, has_data)
        if samples and has_data:
            initialise(student, samples, options.seed)
        else:
            student.encoder.initialise(student.standardise(student.made_up(16)))
        inherited = inherit(*tapped(student, teacher)) if inherits(method, options) else 0
        with evaluating(student, CPU):
            recipe = distillation(method, options, student, teacher.operations / operations(student, _example(spec)))
        job = _job(student, teacher, recipe, samples, held_out, options.seed, device)
    student.info |= {"method": method, "inherited_layers": inherited}
    job.config = {
        "job": "distill",
        "teacher": {"reference": opened.reference, "fingerprint": teacher.fingerprint},
        "data": samples and remembered(source, unlabelled, samples),
        "test": held_out and remembered(test, options, held_out),
        "recipe": asdict(recipe),
    }
    return job


def reopen(config: dict[str, Any], student: Model, resumption: Resumption) -> Job[Model]:
    network = open_again(config["teacher"], resumption.teacher).network
    teacher = check_unchanged(Teacher(network, _example(student.spec)), config["teacher"])
    samples = config["data"] and read_unchanged(config["data"], resumption.data, student.spec)
    recipe, test = DistillationRecipe.from_json(config["recipe"]), read_if_kept(config["test"], student.spec)
    return _job(student, teacher, recipe, samples, test, config["seed"], resumption.device)


def _job(
    student: Model,
    teacher: Teacher,
    recipe: DistillationRecipe,
    samples: Samples | None,
    test: Samples | None,
    seed: int,
    device: torch.device,
) -> Job[Model]:
    comparison = TeacherComparison(student, teacher, test, device)
    return Job(
        student,
        lambda: recipe.build_method(student, teacher, samples),
        *recipe.batches(samples, seed),
        final_figures=comparison.figures,
        figures_seconds=comparison.seconds(),
    )


def _example(spec: InputSpec) -> torch.Tensor:
    return torch.rand(3, *spec.shape, generator=torch.Generator().manual_seed(0))


def _input_spec(teacher: Backbone, data: Data | None, options: DistillOptions) -> InputSpec:
    shape = options.input_shape and tuple(options.input_shape)
    if teacher.spec is not None:
        if shape and shape != teacher.spec.shape:
            raise SparringError(f"The teacher takes input of shape {teacher.spec.shape}, not --input-shape {shape}.")
        return teacher.spec
    if data is not None:
        steps = shape[1] if shape and len(shape) == 2 else None
        found = read(data, replace(options, window=options.window or steps)).spec
        if found.kind == "text":
            raise SparringError("The data is text, so the teacher must be a text model: hf:NAME.")
        if found.kind != "image":
            if shape and shape != found.shape:
                raise SparringError(f"The data is read in shape {found.shape}, not --input-shape {shape}.")
            return found
        # Pictures that were shrunk only to fit the reader's default keep the detail that the teacher knows.
        shrunk = teacher.side and not options.size and max(found.shape[1:]) == LONGEST_SIDE
        shape = shape or ((found.shape[0], teacher.side or 0, teacher.side or 0) if shrunk else found.shape)
        if shape[0] == found.shape[0] and (found.pixel_range == (0, 1) or found.bits > 8 or found.full_scale):
            return replace(found, shape=shape)
    shape = shape or ((3, teacher.side, teacher.side) if teacher.side else None)
    if not shape:
        raise SparringError("Say what the teacher takes: --input-shape CHANNELS HEIGHT WIDTH, or CHANNELS TIME.")
    if len(shape) == 3:
        return InputSpec("image", shape, (_USUAL_MEAN,) * shape[0], (_USUAL_SPREAD,) * shape[0])
    return InputSpec("series", shape, (0.0,) * shape[0], (1.0,) * shape[0], window=shape[1], rate=options.rate)


def _student(opened: Backbone, teacher: Teacher, spec: InputSpec, options: DistillOptions, has_data: bool) -> Model:
    classes, width = list(options.classes) or opened.classes or list(range(teacher.width)), teacher.width
    if opened.is_encoder and (not has_data or options.loss == "logits"):
        raise SparringError("The teacher returns no logits: it is an encoder. Give --data to distil its features.")
    if opened.is_encoder or options.loss == "features":
        options.refuse("classes", unless="a student that classifies")
        last = None if opened.is_encoder else Taps(teacher.network, _example(spec)).last_linear
        classes, width = [], last.in_features if last else width
    elif teacher.width < 2:
        raise SparringError("The teacher returns one value a sample, not logits for two or more classes.")
    elif len(set(classes)) != teacher.width:
        raise SparringError(
            f"--classes gives {len(set(classes))} different names, but the teacher has {teacher.width}."
        )
    return Model(spec, student_architecture(options.student, spec, classes, width, teacher.parameters))
