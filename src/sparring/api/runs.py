"""Carrying out a planned run: the loop, joined to its folder."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import torch

from sparring import distributed
from sparring.analysis.labels import window_targets
from sparring.data import Samples
from sparring.model import Model
from sparring.recipes.recipe import Recipe
from sparring.storage.run_folder import RunFolder
from sparring.training.batches import Batches
from sparring.training.clock import Clock
from sparring.training.devices import seeded
from sparring.training.loop import Trainer


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a run early, and its folder holds a usable model."""


@contextmanager
def claimed(out: Path | None, device: torch.device, overwrite: bool) -> Iterator[RunFolder | None]:
    """Join the other processes, if any; the first locks the run's folder."""
    folder = None if out is None else RunFolder(out)
    with distributed.joined(device), folder.locked(overwrite) if folder and not distributed.rank() else nullcontext():
        yield folder


def batches_for(recipe: Recipe, model: Model, samples: Samples, seed: int) -> Batches:
    labelled = np.flatnonzero(window_targets(samples, model.classes) >= 0) if model.classes else None
    return Batches(samples, recipe.batch_size, seed, labelled)


class Run:
    """Only the first process writes to `folder`."""

    def __init__(
        self,
        model: Model,
        recipe: Recipe,
        batches: Batches,
        clock: Clock,
        device: torch.device,
        folder: RunFolder | None,
    ) -> None:
        self.model, self.recipe, self.clock = model, recipe, clock
        self.folder = None if distributed.rank() else folder
        with seeded(torch.device("cpu"), batches.seed, 0, 1):
            method = recipe.build_method(model, batches.samples)
        self.trainer = Trainer(method, batches, clock, device)

    def save(self) -> None:
        trainer, clock = self.trainer, self.clock
        self.model.info |= {
            "method": self.recipe.method,
            "samples": len(trainer.batches.rows),
            "embedding_width": self.model.encoder.embedding_width,
            "steps": clock.step,
            "epochs": round(clock.step / trainer.batches.per_epoch, 2),
            "seconds": round(clock.elapsed, 1),
            "finished": clock.fraction >= 1,
            "problem": trainer.method.problem(clock.fraction),
        }
        if self.folder:
            self.model.save(self.folder.path, overwrite=True)
            self.folder.save_checkpoint({**trainer.state_dict(), "info": self.model.info})

    def _log(self, metrics: dict[str, float]) -> None:
        self.model.info["metrics"] = {name: metrics[name] for name in metrics if name not in self.clock.state_dict()}
        if self.folder:
            self.folder.log(metrics)

    def finish(self) -> Model:
        try:
            self.trainer.run("Training", self.save, self._log)
        except KeyboardInterrupt:
            if self.folder is None:
                raise
            path = self.folder.path
            raise Stopped(f"Stopped. {path} holds a usable model; `sparring resume {path}` goes on.") from None
        return self.model.cpu().eval()
