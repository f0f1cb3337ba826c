"""Everything that trains is a job. This table is how `resume` and `report` find a stored one's code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple

import torch

from sparring.data import Samples
from sparring.reporting.page import Page
from sparring.reporting.request import ReportRequest
from sparring.storage.run_folder import RunFolder
from sparring.storage.saved import Saved
from sparring.training.batches import Steps
from sparring.training.method import Method


class JobKind(NamedTuple):
    """Named, not imported, since features lie above this module."""

    module: str
    """It has `reopen(config, model, resumption) -> Job`."""
    page: str
    """A function from a `ReportRequest` to a `Page`."""
    reports_on_data: bool = False


JOBS = {
    "pretrain": JobKind("pretraining.pretrain", "pretraining.report:page", True),
    "train": JobKind("supervised.train", "supervised.report:page", True),
    "adapt": JobKind("pretraining.adaptation", "pretraining.report:page", True),
    "dagan": JobKind("augmenting.train", "augmenting.report:page", True),
    "distill": JobKind("distillation.distill", "distillation.report:page"),
    "distill text": JobKind("distillation.text.plan", "distillation.report:page"),
    "autoencoder": JobKind("text.denoising.train", "text.report:autoencoder_page"),
    "text gan": JobKind("text.adversarial.train", "text.report:gan_page"),
    "lewis": JobKind("text.games.play", "text.report:game_page"),
    "translation": JobKind("text.games.play", "text.report:game_page"),
    "own game": JobKind("text.games.play", "text.report:game_page"),
}


class Resumption(NamedTuple):
    """What `resume` was told, and what it found."""

    data: Any
    teacher: Any
    device: torch.device
    folder: RunFolder
    checkpoint: dict[str, Any]


@dataclass
class Job[Product: Saved]:
    """What is trained, how, and on what."""

    model: Product
    build_method: Callable[[], Method]
    batches: Steps
    default_steps: int
    config: dict[str, Any] = field(default_factory=dict)
    """What it takes to build the job again. `job` is its key in `JOBS`."""
    final_figures: Callable[[], dict[str, Any]] | None = None
    """Figures of the finished model, for its `info`."""
    figures_seconds: float = 0.0
    concluding_seconds: float = 0.0
    """About how long the method's `conclude` takes."""
    extra_steps: int = 0
    """Steps that prepare the training, and do not count against --steps or --epochs."""
    reported_samples: Samples | None = None


def reopened(config: dict[str, Any], model: Any, resumption: Resumption) -> Job[Any]:
    return resolve_name(f"sparring.{JOBS[config['job']].module}:reopen")(config, model, resumption)


def write_report(job: str, request: ReportRequest) -> Page:
    page = resolve_name(f"sparring.{JOBS[job].page}")(request)
    page.write(request.folder.report)
    return page
