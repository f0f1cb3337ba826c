"""`distill` for a teacher that reads text."""

import logging
import math
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import safetensors.torch
import torch

from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.data.text.tokens import Ragged
from sparring.devices import CPU, seeded
from sparring.distillation.figures import Finisher, measured, truth_of
from sparring.distillation.inputs import spec_beside
from sparring.distillation.labels import loss_names
from sparring.distillation.method import StudentSettings
from sparring.distillation.options import DistillOptions
from sparring.distillation.sources import Sources
from sparring.distillation.students import new_student
from sparring.distillation.teacher import OpenedTeacher, Teacher, check_unchanged, open_again
from sparring.distillation.text.fine_tuning import fine_tune, take_labels, teacher_epochs
from sparring.distillation.text.hub_teacher import TextTeacher
from sparring.distillation.text.method import ASKED_AT_A_TIME, Targets, TextTransfer
from sparring.distillation.text.queue import teacher_queue
from sparring.model import Model
from sparring.reading import as_path
from sparring.storage.files import replacing
from sparring.storage.run_folder import RunFolder
from sparring.supervised.digests import digests_of
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.optimisation import Optimisation
from sparring.training.run_data import read_again, read_if_kept, read_unchanged

logger = logging.getLogger("sparring")

_BATCH_SIZE, _RATE, _EPOCHS, _STEP_RANGE = 128, 0.02, 30, (500, 10_000)
# The teacher is asked about no more texts than the student can see this many times.
_VISITS_TO_A_REAL_TEXT, _VISITS_TO_A_MADE_TEXT = 2, 16
# On a CPU and on a GPU. It is generous, since the clock ends the asking.
_MOST_SEEN_IN_A_MINUTE = 500_000, 5_000_000


def plan(
    opened: OpenedTeacher,
    sources: Sources,
    options: DistillOptions,
    started: float,
    device: torch.device,
    folder: RunFolder | None,
) -> Job[Model]:
    model = opened.model
    assert model is not None and sources.data is not None
    options.refuse("start", "input_shape", unless="a teacher of images, audio or sensors")
    network, spec = TextTeacher(model), spec_beside(model, sources.data, options)
    data, labelled = sources.data.read(spec), sources.labelled.read(spec) if sources.labelled else None
    with seeded(CPU, options.seed):
        new_head = labelled is not None and take_labels(network, labelled, device)
        student = new_student(options, spec, model, network.task, model.output_width)
    test = sources.test.read(spec, student.task) if sources.test else None
    names = tuple(loss_names(options, student.task, labelled is not None))
    truth_of(student.task, test)  # refused now, not after the fine-tuning
    epochs = teacher_epochs(options, new_head, labelled is not None)
    if labelled and epochs:
        fine_tune(network, labelled, epochs, options, started, device)
    if labelled:
        student.seen.add(digests_of(labelled, np.flatnonzero(labelled.table()["label"].notna())), by_encoder=True)
    teacher, tuned = Teacher(network, student.made_up(3)), bool(new_head or epochs)
    size = options.batch_size or _BATCH_SIZE
    settings = StudentSettings(size, Optimisation("muon", options.rate_or(_RATE)), 1, inner=False)
    per_epoch = math.ceil(len(data) / size)
    steps = int(np.clip(_EPOCHS * per_epoch, *_STEP_RANGE))
    planned = options.steps if options.steps is not None else (options.epochs or steps / per_epoch) * per_epoch
    seen = options.minutes * _MOST_SEEN_IN_A_MINUTE[device.type == "cuda"] if options.minutes else planned * size
    most_real = math.ceil(seen if options.epochs else seen / _VISITS_TO_A_REAL_TEXT)
    most_made = int(seen / _VISITS_TO_A_MADE_TEXT)
    asked = [] if names == ("labels",) else [each for each in (labelled, data) if each]
    texts = [ids for each in asked for ids in _ids(each, seeded_rows(len(each), most_real))]
    queue = teacher_queue(texts, spec, most_made, options.seed) if texts else Ragged.of([])
    targets = Targets(names, options.schedule == "stages", bool(options.minutes))
    finisher = _finisher(student, teacher, None if tuned else model, data, test, targets, device, options.max_kilobytes)
    job = _job(teacher, settings, targets, queue, labelled, finisher, Steps(options.seed, per_epoch))
    job.default_steps, job.extra_steps = steps, math.ceil(len(queue.lengths) / ASKED_AT_A_TIME)
    student.info |= {"method": "text transfer", "teacher_fine_tuned": bool(epochs)}
    job.config = {
        "job": "distill text",
        "teacher": {"reference": opened.reference, "fingerprint": teacher.fingerprint, "tuned": tuned},
        "new_head": new_head,
        "own_pooling": True,
        "data": sources.data.remembered(data),
        "labelled": sources.labelled and labelled and sources.labelled.remembered(labelled, student.task),
        "test": sources.test and test and sources.test.remembered(test),
        "max_kilobytes": options.max_kilobytes,
        "recipe": {"settings": asdict(settings), "targets": asdict(targets), "per_epoch": per_epoch},
    }
    if folder and tuned:
        with replacing(folder.working_weights) as unfinished:
            safetensors.torch.save_model(network, str(unfinished))
    return job


def reopen(config: dict[str, Any], student: Model, resumption: Resumption) -> Job[Model]:
    model, recipe = open_again(config["teacher"], resumption.teacher).model, config["recipe"]
    assert model is not None
    network, tuned = TextTeacher(model), config["teacher"]["tuned"]
    if config["new_head"] or not (config.get("own_pooling") or student.task.predicts):  # format 1 took the mean
        network.give_head(student.task)
    if tuned:
        safetensors.torch.load_model(network, resumption.folder.working_weights)
    teacher = Teacher(network, student.made_up(3))
    check_unchanged(teacher.fingerprint, config["teacher"])
    labelled, moved = config["labelled"], resumption.data
    if labelled:
        # The unlabelled text is in the checkpoint, so `data` first stands for labels that have gone.
        in_place = labelled["path"] and as_path(labelled["path"]).exists()
        labelled = read_unchanged(labelled, None if in_place else moved, student.spec, student.task)
        moved = moved if in_place else None
    data = (
        read_if_kept(config["data"], student.spec) if moved is None else read_again(config["data"], moved, student.spec)
    )
    if data is None and student.task.predicts:
        logger.warning("The run's text is gone, so the student's `novelty` will be 1 - confidence.")
    stored = resumption.checkpoint["method"]
    queue = Ragged(*(stored[name].numpy() for name in Ragged._fields))
    targets = Targets(**{**recipe["targets"], "names": tuple(recipe["targets"]["names"])})
    test = read_if_kept(config["test"], student.spec, student.task)
    followed, limit = None if tuned else model, config.get("max_kilobytes")
    finisher = _finisher(student, teacher, followed, data, test, targets, resumption.device, limit)
    settings, steps = StudentSettings.from_json(recipe["settings"]), Steps(config["seed"], recipe["per_epoch"])
    return _job(teacher, settings, targets, queue, labelled, finisher, steps)


def _finisher(
    student: Model,
    teacher: Teacher,
    followed: Model | None,
    data: Samples | None,
    test: Samples | None,
    targets: Targets,
    device: torch.device,
    max_kilobytes: float | None,
) -> Finisher:
    """`followed` is the teacher as it was opened, unless it has been tuned since."""
    figures, scored = partial(measured, teacher, student, test, device), targets.names != ("labels",)
    return Finisher(student, followed or teacher.network, figures, data, test, device, max_kilobytes, scored)


def _job(
    teacher: Teacher,
    settings: StudentSettings,
    targets: Targets,
    queue: Ragged,
    labelled: Samples | None,
    finisher: Finisher,
    steps: Steps,
) -> Job[Model]:
    student, known = finisher.student, None
    if labelled is not None:
        rows = np.flatnonzero(student.task.learnable(labels := student.task.targets(labelled)))
        known = Ragged.of(_ids(labelled, rows)), student.task.wanted(labels[rows])
    return Job(
        student,
        lambda: TextTransfer(student, teacher, settings, targets, queue, known),
        steps,
        0,
        final_figures=finisher.figures,
        figures_seconds=finisher.seconds(teacher),
    )


def _ids(samples: Samples, rows: np.ndarray) -> list[list[int]]:
    parts = np.array_split(rows, len(rows) // 1000 + 1)
    padded = (ids for part in parts for ids in samples.batch(part).tolist())
    assert samples.lengths is not None
    return [ids[:length] for ids, length in zip(padded, samples.lengths(rows).tolist(), strict=True)]
