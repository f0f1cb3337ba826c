"""`distill` for a teacher that reads text."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.torch
import torch

from sparring.backbones.hub_text import HubText
from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.data.text.tokens import Ragged, text_spec
from sparring.devices import seeded
from sparring.distillation.figures import TeacherComparison
from sparring.distillation.method import StudentSettings
from sparring.distillation.options import DistillOptions
from sparring.distillation.students import student_model
from sparring.distillation.teacher import Teacher, check_unchanged, open_again
from sparring.distillation.text.student import describe_student, target_names, teacher_queue
from sparring.distillation.text.teacher import fine_tune, name_classes, teacher_epochs
from sparring.distillation.text.transfer import ASKED_AT_A_TIME, Targets, TextTransfer
from sparring.errors import SparringError
from sparring.model import Model
from sparring.reading import Data, as_path, read, without_labels
from sparring.resolver import Backbone
from sparring.storage.files import replacing
from sparring.storage.run_folder import RunFolder
from sparring.tasks.task import FEATURES
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.optimisation import Optimisation
from sparring.training.sources import read_if_kept, read_unchanged, remembered

_BATCH_SIZE, _RATE, _EPOCHS, _STEP_RANGE = 128, 0.02, 30, (500, 10_000)
# The teacher is asked about no more texts than the student can see this many times.
_VISITS_TO_A_REAL_TEXT, _VISITS_TO_A_MADE_TEXT = 2, 16
# On a CPU and on a GPU. It is generous, since the clock ends the asking.
_MOST_SEEN_IN_A_MINUTE = 500_000, 5_000_000


def plan(
    opened: Backbone,
    sources: dict[str, Data | None],
    options: DistillOptions,
    started: float,
    device: torch.device,
    folder: RunFolder | None,
) -> Job[Model]:
    """`sources` holds `data`, `labelled` and `test`."""
    network = opened.network
    assert isinstance(network, HubText)
    options.refuse("start", "input_shape", unless="a teacher of images, audio or sensors")
    if sources["data"] is None:
        raise SparringError("A text teacher needs --data: unlabelled text like that which the student will read.")
    spec = text_spec(network.tokenizer, min(options.max_tokens, network.most_tokens), network.pad)
    readings = {"data": without_labels(options), "labelled": options, "test": options}
    found = {name: None if each is None else read(each, readings[name], spec) for name, each in sources.items()}
    data, labelled = found["data"], found["labelled"]
    assert data is not None
    description = describe_student(options.student, spec)
    with seeded(torch.device("cpu"), options.seed):
        new_head = name_classes(network, labelled, options)
        student = student_model(spec, description, network.classes, network.width)
    names = target_names(options, student.task.predicts, labelled is not None)
    if found["test"] and student.task.predicts and found["test"].table()["label"].notna().any():
        student.task.targets(found["test"], required=True)  # refused now, not after the fine-tuning
    epochs = teacher_epochs(options, new_head, labelled is not None)
    if labelled and epochs:
        fine_tune(network, labelled, epochs, options, started, device)
    teacher, tuned = Teacher(network, student.made_up(3)), bool(new_head or epochs)
    size = options.batch_size or _BATCH_SIZE
    settings = StudentSettings(size, Optimisation("muon", options.rate_or(_RATE)), 1, inner=False)
    per_epoch = math.ceil(len(data) / size)
    steps = int(np.clip(_EPOCHS * per_epoch, *_STEP_RANGE))
    planned = options.steps if options.steps is not None else (options.epochs or steps / per_epoch) * per_epoch
    seen = options.minutes * _MOST_SEEN_IN_A_MINUTE[device.type == "cuda"] if options.minutes else planned * size
    most_real = math.ceil(seen if options.epochs else seen / _VISITS_TO_A_REAL_TEXT)
    most_made = int(seen / _VISITS_TO_A_MADE_TEXT)
    texts = [] if names == ("labels",) else [ids for each in (labelled, data) if each for ids in _ids(each, most_real)]
    queue = teacher_queue(texts, spec, most_made, options.seed) if texts else Ragged.of([])
    targets = Targets(names, options.schedule == "stages", bool(options.minutes))
    job = _job(
        student, teacher, settings, targets, queue, labelled, found["test"], Steps(options.seed, per_epoch), device
    )
    job.default_steps, job.extra_steps = steps, math.ceil(len(queue.lengths) / ASKED_AT_A_TIME)
    student.info |= {"method": "text transfer", "teacher_fine_tuned": bool(epochs)}
    job.config = {
        "job": "distill text",
        "teacher": {"reference": opened.reference, "fingerprint": teacher.fingerprint, "tuned": tuned},
        "new_head": new_head,
        **{
            name: each
            and remembered(sources[name], readings[name], each, student.task if name == "labelled" else FEATURES)
            for name, each in found.items()
        },
        "recipe": {"settings": asdict(settings), "targets": asdict(targets), "per_epoch": per_epoch},
    }
    if folder and tuned:
        with replacing(folder.working_weights) as partial:
            safetensors.torch.save_model(network, str(partial))
    return job


def reopen(config: dict[str, Any], student: Model, resumption: Resumption) -> Job[Model]:
    network, recipe = open_again(config["teacher"], resumption.teacher).network, config["recipe"]
    assert isinstance(network, HubText)
    if config["new_head"]:
        network.give_head(student.classes)
    if config["teacher"]["tuned"]:
        safetensors.torch.load_model(network, resumption.folder.working_weights)
    teacher = check_unchanged(Teacher(network, student.made_up(3)), config["teacher"])
    labelled = config["labelled"]
    if labelled:
        # The unlabelled text is in the checkpoint, so `data` can only stand for labels that have gone.
        in_place = labelled["path"] and as_path(labelled["path"]).exists()
        labelled = read_unchanged(labelled, None if in_place else resumption.data, student.spec, student.task)
    stored = resumption.checkpoint["method"]
    queue = Ragged(*(stored[name].numpy() for name in Ragged._fields))
    targets = Targets(**{**recipe["targets"], "names": tuple(recipe["targets"]["names"])})
    test, steps = read_if_kept(config["test"], student.spec), Steps(config["seed"], recipe["per_epoch"])
    return _job(
        student,
        teacher,
        StudentSettings.from_json(recipe["settings"]),
        targets,
        queue,
        labelled,
        test,
        steps,
        resumption.device,
    )


def _job(
    student: Model,
    teacher: Teacher,
    settings: StudentSettings,
    targets: Targets,
    queue: Ragged,
    labelled: Samples | None,
    test: Samples | None,
    steps: Steps,
    device: torch.device,
) -> Job[Model]:
    known = None
    if labelled is not None:
        classes = student.task.targets(labelled)
        known = (
            Ragged.of(text for text, index in zip(_ids(labelled, len(labelled)), classes, strict=True) if index >= 0),
            classes[classes >= 0],
        )
    comparison = TeacherComparison(student, teacher, test, device, trained=targets.names != ("labels",))
    return Job(
        student,
        lambda: TextTransfer(student, teacher, settings, targets, queue, known),
        steps,
        0,
        final_figures=comparison.figures,
        figures_seconds=comparison.seconds(),
    )


def _ids(samples: Samples, most: int) -> list[list[int]]:
    """The tokens of each text, or of a seeded draw of the `most` that are needed."""
    parts = np.array_split(rows := seeded_rows(len(samples), most), len(rows) // 1000 + 1)
    padded = (ids for part in parts for ids in samples.batch(part).tolist())
    assert samples.lengths is not None
    return [ids[:length] for ids, length in zip(padded, samples.lengths[rows].tolist(), strict=True)]
