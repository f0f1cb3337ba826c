"""`dagan`: learning from labelled source classes how samples of one class differ."""

import math
import time
from functools import partial
from typing import Any

import torch

from sparring.augmenting.method import PairGan, Pairs
from sparring.augmenting.model import Dagan
from sparring.augmenting.options import DaganOptions
from sparring.data import Samples
from sparring.devices import CPU, seeded
from sparring.errors import SparringError
from sparring.reading import Data, Location, read
from sparring.tasks.classes import Classes
from sparring.tasks.labels import classes_of
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.run_data import read_unchanged, remembered
from sparring.training.runs import single_process_run

_BATCH_SIZE, _RATE, _STEPS = 32, 0.01, 1500
_SCORED = 128


def dagan(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Dagan:
    """Train a generator of classmates on the labelled samples of `data`. `train(..., dagan=RUN)` then uses it.

    `options` are the fields of `sparring.augmenting.options.DaganOptions`.
    """
    started, chosen = started or time.monotonic(), DaganOptions(**options)

    def plan(device: torch.device) -> Job[Dagan]:
        samples = read(data, chosen, task=Classes.kind).for_fitting()
        if samples.texts:
            raise SparringError("The data is text. DAGAN makes images, audio and sensor windows.")
        task = Classes(classes_of(samples.table()["label"]))
        recipe = {"batch_size": chosen.batch_size or _BATCH_SIZE, "rate": chosen.rate_or(_RATE)}
        job = _job(Dagan(samples.spec, chosen.width), samples, task, recipe, chosen.seed)
        source = remembered(data, chosen, samples, task)
        job.config = {"job": "dagan", "data": source, "classes": task.names, "recipe": recipe}
        return job

    return single_process_run(plan, out, chosen, started, data)


def reopen(config: dict[str, Any], model: Dagan, resumption: Resumption) -> Job[Dagan]:
    task = Classes(config["classes"])
    samples = read_unchanged(config["data"], resumption.data, model.spec, task)
    return _job(model, samples, task, config["recipe"], config["seed"])


def _job(model: Dagan, samples: Samples, task: Classes, recipe: dict[str, Any], seed: int) -> Job[Dagan]:
    pairs = Pairs(task.targets(samples)[samples.items])
    if not len(pairs.rows):
        raise SparringError("DAGAN learns from pairs of one class, but no class has two samples.")
    model.info |= {"method": "dagan", "samples": len(pairs.rows)}
    steps = Steps(seed, math.ceil(len(pairs.rows) / recipe["batch_size"]))
    return Job(
        model,
        partial(PairGan, model, samples, pairs, **recipe),
        steps,
        _STEPS,
        final_figures=lambda: {
            "scores": {"percent of two real classmates' distance": _distances(model, samples, pairs)}
        },
        figures_seconds=0.5,
        reported_samples=samples,
    )


@torch.no_grad()
def _distances(model: Dagan, samples: Samples, pairs: Pairs) -> dict[str, float]:
    """Both are near 100 for a perfect generator. One that copies has no change, and one deaf to noise no variety."""
    generator = model.cpu().generator
    with seeded(CPU, 0):
        x, real = (torch.from_numpy(samples.batch(rows)) for rows in pairs.draw(_SCORED))
        one, other = (torch.cat([generator.generate(part) for part in x.split(_BATCH_SIZE)]) for _ in range(2))
    usual, change, variety = (
        (generator.standardise(a) - generator.standardise(b)).abs().mean().item()
        for a, b in ((x, real), (x, one), (one, other))
    )
    return {
        name: round(100 * value / max(usual, 1e-6), 1) for name, value in (("change", change), ("variety", variety))
    }
