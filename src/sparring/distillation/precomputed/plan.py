"""`distill` with labels, a public teacher or a trained student."""

import logging
import math
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from sparring.analysis.latency import operations
from sparring.backbones.taps import Taps
from sparring.data import InputSpec, Samples
from sparring.data.audio.pieces import waveform_spec
from sparring.data.draws import seeded_rows
from sparring.devices import CPU, seeded
from sparring.distillation.figures import Finisher, TeacherFigures, asked_of, milliseconds, truth_of
from sparring.distillation.inheritance import inherit
from sparring.distillation.inputs import shared_spec, spec_beside
from sparring.distillation.labels import loss_names, task_of_labels
from sparring.distillation.method import StudentSettings
from sparring.distillation.options import DistillOptions
from sparring.distillation.precomputed.answers import Axes, TeacherAnswers, as_model
from sparring.distillation.precomputed.method import Pool, PrecomputedTransfer, start_head, start_projection
from sparring.distillation.recipe import batch_size_for, optimisation_for
from sparring.distillation.sources import Source, Sources
from sparring.distillation.students import new_student, starts_trained
from sparring.distillation.teacher import OpenedTeacher, check_unchanged, fingerprint_of, open_again
from sparring.inference import evaluating
from sparring.model import Model
from sparring.resolver import initialise, is_public, trained_start
from sparring.resolver.models import with_spec
from sparring.storage.files import replacing
from sparring.storage.run_folder import RunFolder
from sparring.supervised.digests import digests_of
from sparring.supervised.fitting import fitted
from sparring.tasks.labels import require_labels
from sparring.tasks.task import FEATURES, Task
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.run_data import read_if_kept, read_unchanged

logger = logging.getLogger("sparring")

_CODES, _TEMPERATURE = 128, 2
_EPOCHS, _STEP_RANGE = 60, (500, 4000)
_MOST_KEPT_VALUES, _FEWEST_ASKED, _MOST_TIME_ASKING = 2**25, 32, 0.5


def plan(
    opened: OpenedTeacher,
    sources: Sources,
    options: DistillOptions,
    started: float,
    device: torch.device,
    folder: RunFolder | None,
) -> Job[Model]:
    assert sources.data is not None
    fingerprint = fingerprint_of(opened.network)
    teacher, spec, start = _inputs(opened, sources.data, options)
    given = {"data": sources.data, "labelled": sources.labelled, "test": sources.test}
    own: dict[str, Samples] = {}
    theirs: dict[str, Samples] = {}

    def read_twice(name: str, task: Task = FEATURES) -> bool:
        if source := given[name]:
            own[name], alike = source.read(spec, task), spec.layout() == teacher.spec.layout()
            theirs[name] = own[name] if alike else source.read(teacher.spec, task, size=None)
        return source is not None

    asked, new_head = {}, False
    if read_twice("labelled"):
        # What their reading found, such as a channel that copies the label, holds for the rest too.
        spec = own["labelled"].spec
        teacher.spec = replace(teacher.spec, reading=theirs["labelled"].spec.reading)
        teacher, asked["labelled"], new_head = _fitted_to(teacher, theirs["labelled"], device)
    elif options.loss == "features" and teacher.task.predicts:
        teacher = teacher.with_task(FEATURES)
    read_twice("data")
    spec = spec if "labelled" in own else own["data"].spec
    losses = loss_names(options, teacher.task, "labelled" in own)
    with seeded(CPU, options.seed):
        codes = min(_CODES, teacher.encoder.embedding_width)
        student = new_student(options, spec, teacher, teacher.task, teacher.output_width, codes, start)
        example = teacher.made_up(1)
    read_twice("test", student.task)
    truth_of(student.task, own.get("test"))  # refused now, not after the teacher's work
    figures = _teacher_figures(teacher, example, theirs.get("test"), device)
    settings = StudentSettings(
        batch_size_for(student, options), optimisation_for(student, options), _TEMPERATURE, False
    )
    if losses != ["labels"]:
        items = _items_to_ask(theirs["data"], student, options, figures.milliseconds, started)
        asked = {"data": TeacherAnswers(teacher, theirs["data"], items, device), **asked}
    pools = _pools(student, teacher, asked, own)
    with seeded(CPU, options.seed):
        _start(student, teacher, start is not None, own, pools, losses, options, device)
    if "labelled" in asked:
        student.seen.add(digests_of(own["labelled"], asked["labelled"].items), by_encoder=True)
    if not teacher.seen.empty:  # the teacher's digests are of samples as it reads them
        for name, samples in own.items():
            items = np.flatnonzero(teacher.seen.has(digests_of(theirs[name])))
            student.seen.add(digests_of(samples, items), by_encoder=True)
    answers = {f"{name}.{part}": values for name, pool in pools.items() for part, values in pool._asdict().items()}
    answers |= {"test.asked": torch.tensor(figures.asked), "test.outputs": torch.tensor(figures.outputs)}
    config = {
        "job": "distill",
        "teacher": {"reference": opened.reference, "fingerprint": fingerprint},
        **{name: each and each.remembered(own[name]) for name, each in given.items()},
        "kept": {"losses": losses, "new_head": new_head, "teacher": figures[:2]},
        "recipe": asdict(settings),
        "max_kilobytes": options.max_kilobytes,
    }
    if folder:
        with replacing(folder.working_weights) as partial:
            partial.write_bytes(safetensors.torch.save({name: each.contiguous() for name, each in answers.items()}))
    student.info |= {"method": "kept transfer", "teacher_samples": sum(len(each.items) for each in asked.values())}
    return _job(student, None if new_head else opened.network, answers, own, config, options.seed, device)


def reopen(config: dict[str, Any], student: Model, resumption: Resumption) -> Job[Model]:
    teacher = None if config["kept"]["new_head"] else open_again(config["teacher"], resumption.teacher).network
    if teacher is not None:
        check_unchanged(fingerprint_of(teacher), config["teacher"])
    own = {"data": read_unchanged(config["data"], resumption.data, student.spec)}
    if labelled := config["labelled"]:
        moved = resumption.data if labelled["path"] == config["data"]["path"] else None
        own["labelled"] = read_unchanged(labelled, moved, student.spec)
    if test := read_if_kept(config["test"], student.spec, student.task):
        own["test"] = test
    answers = safetensors.torch.load_file(resumption.folder.working_weights)
    return _job(student, teacher, answers, own, config, config["seed"], resumption.device)


def _job(
    student: Model,
    teacher: nn.Module | None,
    answers: dict[str, Tensor],
    own: dict[str, Samples],
    config: dict[str, Any],
    seed: int,
    device: torch.device,
) -> Job[Model]:
    """There is no `teacher` to follow if the labels gave it a new head."""
    settings, losses = StudentSettings.from_json(config["recipe"]), config["kept"]["losses"]
    names = [name for name in ("data", "labelled") if f"{name}.rows" in answers]
    pools = [(own[name], Pool(*(answers[f"{name}.{part}"] for part in Pool._fields))) for name in names]
    parameters, each = config["kept"]["teacher"]
    figures = TeacherFigures(parameters, each, answers["test.asked"].numpy(), answers["test.outputs"].numpy())
    followed, limit, scored = teacher or nn.Identity(), config["max_kilobytes"], losses != ["labels"]
    finisher = Finisher(student, followed, lambda: figures, own["data"], own.get("test"), device, limit, scored)
    finisher.precomputed = (answers["data.rows"].numpy(), answers["data.outputs"]) if "data.rows" in answers else None
    per_epoch = math.ceil(len(own["data"]) / settings.batch_size)
    return Job(
        student,
        lambda: PrecomputedTransfer(student, settings, losses, pools),
        Steps(seed, per_epoch),
        int(np.clip(_EPOCHS * per_epoch, *_STEP_RANGE)),
        config,
        finisher.figures,
        finisher.seconds(),
    )


def _inputs(opened: OpenedTeacher, data: Source, options: DistillOptions) -> tuple[Model, InputSpec, Model | None]:
    """The teacher, what the student reads, and the student's trained start. Both get the same windows of audio."""
    teacher, start = opened.model, None
    if teacher is None:
        spec = shared_spec(None, data, options)
        teacher = as_model(opened.network, spec, options)
    elif not starts_trained(options):
        spec = spec_beside(teacher, data, options)
    if starts_trained(options):
        reading = replace(data.reading, **teacher.modality.same_windows())
        start = trained_start(options.student, data.place, reading)[0]
        spec = start.modality.truncated(options.max_tokens)
    if teacher.spec.any_length and spec.span:
        longest = teacher.spec.shape[1] / (rate := teacher.spec.rate or 1)
        teacher = with_spec(teacher, waveform_spec(rate, min(spec.span, longest), spec.stride))
    return teacher, spec, start


def _fitted_to(teacher: Model, labelled: Samples, device: torch.device) -> tuple[Model, TeacherAnswers, bool]:
    """The teacher with a head for these labels, its answers on them, and whether the head is new."""
    table = labelled.table()
    require_labels(table["label"])
    asked = TeacherAnswers(teacher, labelled, np.flatnonzero(table["label"].notna()), device)
    task, new_head = task_of_labels(teacher.task, labelled, labelled, lambda: asked.by_item(asked.outputs(teacher)))
    if not new_head:
        renamed = teacher.with_task(task, teacher.architecture.readout_width)
        renamed.classifier = teacher.classifier
        return renamed, asked, False
    targets, groups = task.targets(labelled)[asked.items], table["group"].to_numpy()[asked.items]
    known = task.learnable(targets)
    return fitted(teacher, task, asked.by_item(asked.embeddings)[known], targets[known], groups[known]), asked, True


def _teacher_figures(teacher: Model, example: Tensor, test: Samples | None, device: torch.device) -> TeacherFigures:
    items, outputs = np.zeros(0, int), np.zeros((0, 0), np.float32)
    if test is not None:
        with evaluating(teacher, CPU):
            items = asked_of(test, operations(teacher, example))
        asked = TeacherAnswers(teacher, test, items, device)
        outputs = asked.by_item(asked.outputs(teacher))
    size = sum(parameter.numel() for parameter in teacher.parameters())
    return TeacherFigures(size, milliseconds(teacher, example, device), items, outputs)


def _items_to_ask(data: Samples, student: Model, options: DistillOptions, each: float, started: float) -> np.ndarray:
    """No more than the student can see, or than leave it half of the time. The teacher takes `each` milliseconds."""
    count, most = int(data.items[-1]) + 1, _MOST_KEPT_VALUES / (_CODES + len(student.classes))
    if options.minutes:
        most = min(most, (60 * options.minutes - (time.monotonic() - started)) * _MOST_TIME_ASKING * 1000 / each)
    elif options.steps is not None:
        most = min(most, options.steps * batch_size_for(student, options))
    chosen = max(int(most * count / len(data)), _FEWEST_ASKED)
    if options.minutes and chosen < count:
        logger.warning("--minutes leaves the teacher time for %d of the %d samples.", chosen, count)
    return seeded_rows(count, chosen)


def _pools(
    student: Model, teacher: Model, asked: dict[str, TeacherAnswers], own: dict[str, Samples]
) -> dict[str, Pool]:
    encoder: Any = student.encoder
    axes = Axes.of(next(iter(asked.values())).embeddings, encoder.projection.out_features)
    task, pools = student.task, {}
    if not task.predicts:
        encoder.expansion.load_state_dict(axes.expansion())
    for name, each in asked.items():
        rows, codes = each.lined_up(axes.codes(each.embeddings), own[name])
        outputs = each.lined_up(each.outputs(teacher), own[name])[1] if task.predicts else codes[:, :0]
        wanted, keep = codes[:, :0], np.ones(len(rows), bool)
        if name == "labelled":
            targets = task.targets(own[name])[own[name].items[rows]]
            wanted, keep = task.wanted(targets), task.learnable(targets)
        pools[name] = Pool(*(torch.tensor(part[keep]) for part in (rows, codes, outputs, wanted)))
    return pools


def _start(
    student: Model,
    teacher: Model,
    trained: bool,
    own: dict[str, Samples],
    pools: dict[str, Pool],
    losses: list[str],
    options: DistillOptions,
    device: torch.device,
) -> None:
    name = next(iter(pools))
    if "features" in losses:
        start_head(student, pools[name])
    if trained and "features" in losses:
        start_projection(student, own[name], pools[name], device)
    if trained:
        return
    initialise(student, own["data"], options.seed)
    alike = student.spec.layout() == teacher.spec.layout() and not is_public(teacher)
    if alike and options.start != "scratch" and losses != ["labels"]:
        example = student.made_up(2)
        with evaluating(student, CPU), evaluating(teacher, CPU):
            encoder: Any = student.encoder
            student.info["inherited_layers"] = inherit(Taps(encoder.inner, example), Taps(teacher.encoder, example))
