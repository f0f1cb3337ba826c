"""Fitting a text teacher to a few labels."""

import logging
import math
import time

import numpy as np
import pandas as pd
import torch

from sparring.backbones.hub_text import HubText
from sparring.data import Samples
from sparring.data.notes import some
from sparring.distillation.options import DistillOptions
from sparring.distillation.text.fine_tuning import FineTuning
from sparring.errors import SparringError
from sparring.tasks.classes import Classes
from sparring.tasks.labels import UNKNOWN_CLASS, classes_of
from sparring.training.batches import LengthSortedBatches
from sparring.training.loop import Trainer
from sparring.training.run_clock import Clock

logger = logging.getLogger("sparring")

_BATCH_SIZE, _EPOCHS, _MOST_TIME_TUNING = 32, 4, 0.35


def name_classes(network: HubText, labelled: Samples | None, options: DistillOptions) -> bool:
    """Returns whether the labels are new to the teacher, which then gets a new head."""
    if options.classes:
        if len(set(options.classes)) != len(network.classes):
            raise SparringError(f"--classes needs {len(network.classes)} different names for this teacher.")
        network.classes = list(options.classes)
    if labelled is None:
        return False
    labels = labelled.table()["label"]
    targets = Classes(network.classes).targets(labelled, required=bool(options.classes))
    unnamed = network.classes == list(range(len(network.classes))) and not pd.api.types.is_numeric_dtype(labels)
    if (targets >= 0).any() and not (targets == UNKNOWN_CLASS).any():
        network.classes = (
            classes_of(labels) if unnamed and labels.nunique() == len(network.classes) else network.classes
        )
        return False
    if network.classes:
        logger.warning("The labels are not the teacher's (%s), so it gets a new head.", some(network.classes, 5))
    network.give_head(classes_of(labels))
    return True


def teacher_epochs(options: DistillOptions, new_head: bool, has_labels: bool) -> float:
    if options.teacher_epochs and not has_labels:
        raise SparringError("--teacher-epochs needs --labelled FILE.")
    if options.teacher_epochs == 0 and new_head:
        raise SparringError("The teacher does not know these classes, so --teacher-epochs cannot be 0.")
    if options.loss == "labels" or 0 in (options.steps, options.epochs, options.minutes):
        return 0
    return _EPOCHS * new_head if options.teacher_epochs is None else options.teacher_epochs


def fine_tune(
    network: HubText,
    labelled: Samples,
    epochs: float,
    options: DistillOptions,
    started: float,
    device: torch.device,
) -> None:
    targets = Classes(network.classes).targets(labelled)
    batches = LengthSortedBatches(labelled, _BATCH_SIZE, options.seed, np.flatnonzero(targets >= 0))
    seconds = options.minutes and max(60 * options.minutes * _MOST_TIME_TUNING - (time.monotonic() - started), 2)
    clock = Clock(math.ceil(epochs * batches.per_epoch), seconds)
    Trainer(FineTuning(network, torch.from_numpy(targets)), batches, clock, device).run("Fine-tuning the teacher")
