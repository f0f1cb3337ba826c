"""`distill` with a teacher that answers the student's own inputs during the run: with its data, or with none."""

from dataclasses import asdict, replace
from typing import Any

import torch
from torch import nn

from sparring.analysis.latency import operations
from sparring.backbones.taps import Taps
from sparring.data import InputSpec, Samples
from sparring.devices import CPU, seeded
from sparring.distillation.figures import Finisher, measured
from sparring.distillation.inheritance import inherit
from sparring.distillation.inputs import example_of, shared_spec
from sparring.distillation.method import tapped
from sparring.distillation.options import DistillOptions
from sparring.distillation.recipe import DistillationRecipe, distillation, inherits
from sparring.distillation.sources import Sources, unlabelled
from sparring.distillation.students import new_student, starts_trained
from sparring.distillation.teacher import OpenedTeacher, Teacher, check_unchanged, checked_names, open_again
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.model import Model
from sparring.reading import Data
from sparring.resolver import initialise, is_public, open_model, resizes_pictures
from sparring.tasks.classes import Classes
from sparring.tasks.task import FEATURES, Task
from sparring.training.jobs import Job, Resumption
from sparring.training.run_data import read_if_kept, read_unchanged


def plan(
    opened: OpenedTeacher,
    method: str,
    sources: Sources,
    proxy: Data | None,
    options: DistillOptions,
    device: torch.device,
) -> Job[Model]:
    has_data, model = sources.data is not None, opened.model
    if model and not model.task.predicts and (not has_data or options.loss == "logits"):
        raise SparringError("The teacher returns no logits: it is an encoder. Give --data to distil its features.")
    if model and model.spec.is_waveform:
        raise SparringError("A teacher that hears waveforms needs --data.")
    spec, start = shared_spec(model, sources.data, options), None
    if starts_trained(options):
        start = _trained_start(options, spec)
        spec = replace(spec, mean=start.spec.mean, std=start.spec.std)
    source = sources.data if proxy is None else unlabelled(proxy, options, model.spec if model else None)
    samples = source.read(spec) if source else None
    spec = samples.spec if samples and has_data else spec  # with how this data was read
    test = sources.test.read(spec, model.task if model else FEATURES) if sources.test else None
    if options.label_column and not has_data:  # for the data that the student will be given
        spec = replace(spec, reading=replace(spec.reading, label_column=options.label_column))
    with seeded(CPU, options.seed):
        teacher = Teacher(opened.network, example_of(spec))
        if method not in ("transfer", "uniform", "gaussian"):
            teacher.require_gradients()
        teacher.teaches_features = options.loss == "features" and (model is None or model.task.predicts)
        student = new_student(options, spec, opened.network, *_outputs(model, teacher, spec, options), start=start)
        if start is None and samples and has_data:
            initialise(student, samples, options.seed)
        elif start is None:
            student.encoder.initialise(student.standardise(student.made_up(16)))
        inherited = inherit(*tapped(student, teacher)) if inherits(method, options) and start is None else 0
        with evaluating(student, CPU):
            recipe = distillation(method, options, student, operations(student, example_of(spec)), teacher.operations)
        job = _job(student, teacher, recipe, samples, test, options.seed, device, options.max_kilobytes)
    student.info |= {"method": method, "inherited_layers": inherited}
    job.config = {
        "job": "distill",
        "teacher": {"reference": opened.reference, "fingerprint": teacher.fingerprint},
        "teaches_features": teacher.teaches_features,
        "data": source and samples and source.remembered(samples),
        "test": sources.test and test and sources.test.remembered(test),
        "recipe": asdict(recipe),
        "max_kilobytes": options.max_kilobytes,
    }
    return job


def reopen(config: dict[str, Any], student: Model, resumption: Resumption) -> Job[Model]:
    opened = open_again(config["teacher"], resumption.teacher)
    network, model = opened.network, opened.model
    if model and is_public(model) and not model.task.predicts and model.output_width != student.output_width:
        network = nn.Sequential(model.standardise, model.encoder)  # format 1 taught its last layer alone
    teacher = Teacher(network, example_of(student.spec))
    check_unchanged(teacher.fingerprint, config["teacher"])
    teacher.teaches_features = config.get("teaches_features", teacher.width != student.output_width)
    samples = config["data"] and read_unchanged(config["data"], resumption.data, student.spec)
    recipe = DistillationRecipe.from_json(config["recipe"])
    test = read_if_kept(config["test"], student.spec, student.task)
    return _job(student, teacher, recipe, samples, test, config["seed"], resumption.device, config.get("max_kilobytes"))


def _job(
    student: Model,
    teacher: Teacher,
    recipe: DistillationRecipe,
    samples: Samples | None,
    test: Samples | None,
    seed: int,
    device: torch.device,
    max_kilobytes: float | None,
) -> Job[Model]:
    real = samples if recipe.method == "transfer" else None
    finisher = Finisher(
        student, teacher.network, lambda: measured(teacher, student, test, device), real, test, device, max_kilobytes
    )
    return Job(
        student,
        lambda: recipe.build_method(student, teacher, samples),
        *recipe.batches(samples, seed),
        final_figures=finisher.figures,
        figures_seconds=finisher.seconds(teacher),
    )


def _trained_start(options: DistillOptions, spec: InputSpec) -> Model:
    start = open_model(options.student, spec.side)
    resizes = resizes_pictures(start) and spec.side and spec.shape[0] == start.spec.shape[0]
    if not resizes and start.spec.layout() != spec.layout():
        raise SparringError(
            f"That student does not take the teacher's input of shape {spec.shape}. Give --data, or --start scratch."
        )
    return start


def _outputs(model: Model | None, teacher: Teacher, spec: InputSpec, options: DistillOptions) -> tuple[Task, int]:
    """The student's task, and how many values it gives."""
    if teacher.teaches_features or (model and not model.task.predicts):
        options.refuse("classes", unless="a student that classifies")
        last = Taps(teacher.network, example_of(spec)).last_linear if teacher.teaches_features else None
        return FEATURES, last.in_features if last else teacher.width
    if model:
        return model.task, teacher.width
    if teacher.width < 2:
        raise SparringError("The teacher returns one value a sample, not logits for two or more classes.")
    return Classes(checked_names(options.classes, teacher.width)), teacher.width
