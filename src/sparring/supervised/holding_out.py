"""Honest confidence for a network that `train` fits, at no cost in labels.

About a fifth of the groups wait until the run is nearly over. The network is judged on them, and then learns them too.
"""

from typing import Any

import numpy as np
import torch

from sparring import distributed
from sparring.data import Samples
from sparring.model import Model
from sparring.runtime.decoding import USUAL_FALSE_ALARMS
from sparring.supervised.digests import digests_of
from sparring.supervised.features import Features, answers_from
from sparring.supervised.fitting import MOST_CALIBRATED, learn_usual, with_head
from sparring.supervised.scoring import mean_interval
from sparring.supervised.splits import Layout, Split
from sparring.tasks.thresholds import threshold
from sparring.training.batches import Batches
from sparring.training.method import Batch

_RELEASED_AT = 0.8
# Judging looks at one sample for this many that were trained on, so that it is a small part of any run.
_TRAINED_FOR_EACH_JUDGED, _FEWEST_JUDGED = 16, 300


class HoldOut(Batches):
    """What it finds goes into the model's `info`, and so survives a restart. If not `waiting`, nothing is held."""

    def __init__(self, model: Model, samples: Samples, size: int, seed: int, waiting: bool) -> None:
        self.model, self.targets = model, model.task.targets(samples)
        self.labelled = np.flatnonzero(model.task.learnable(self.targets))
        super().__init__(samples, size, seed, samples.window_rows(self.labelled))
        digests = digests_of(samples, self.labelled)
        model.seen.add(digests, by_encoder=True)
        layout = Layout.of(samples.table(), model.task.strata(self.targets))
        self.layout, self._steps = layout.with_copies_joined(self.labelled, digests), model.info.get("steps", 0)
        self.split = self._split() if waiting else None
        self._early = self.split and Batches(samples, size, seed, samples.window_rows(self.split[0]))

    def _split(self) -> Split | None:
        """One that leaves most of the samples, and some of every class, to learn from."""
        layout, items = self.layout, self.labelled
        splits = layout.calibration_splits(items, self.seed) + layout.splits(items, layout.folds_in_order(items))
        for fit, held in splits:
            enough = len(fit) >= max(0.6 * len(items), 2 * distributed.world_size())
            if enough and len(held) and np.isin(layout.strata[items], layout.strata[fit]).all():
                return fit, held
        return None

    @property
    def _waiting(self) -> bool:
        return self.split is not None and "held_out" not in self.model.info

    def at(self, step: int, device: torch.device) -> Batch:
        if self._early and self._waiting:
            return self._early.at(step, device)
        self._early = None  # and with it, its copy of the data on a GPU
        return super().at(step, device)

    def before(self, batch: Batch) -> None:
        self._steps = batch.step + 1
        if self._waiting and batch.fraction >= _RELEASED_AT:
            self.model.info["held_out"] = self._judged(batch.x.device)

    def conclude(self, device: torch.device) -> None:
        """Calibrate the model, and let it learn what is usual. A stopped run is concluded again when it ends."""
        found = self._judged(device) if self._waiting else self.model.info.get("held_out", {})
        self.model.task.facts |= found.get("calibration", {})
        self.model.novelty = self._with_novelty(self.labelled, device).novelty
        if self.model.knows_usual:
            self.model.novelty.widen(found.get("widening", 1.0))

    def _drawn(self, items: np.ndarray) -> np.ndarray:
        most = np.clip(self._steps * self.size // _TRAINED_FOR_EACH_JUDGED, _FEWEST_JUDGED, MOST_CALIBRATED)
        return self.layout.drawn(items, int(most), self.seed)

    def _with_novelty(self, items: np.ndarray, device: torch.device) -> Model:
        """A stand-in for the model, whose head and novelty are on the CPU."""
        task, items, head = self.model.task, self._drawn(items), self.model.classifier
        assert head is not None
        stand_in = with_head(self.model, task, head.weight.data, head.bias.data)
        windows = Features(self.model, self.samples, items, device).windows(items)
        learn_usual(stand_in, windows, self.layout, task.kinds(task.wanted(self.targets)), self.seed)
        return stand_in

    def _judged(self, device: torch.device) -> dict[str, Any]:
        assert self.split is not None
        task, held, judge = self.model.task, self._drawn(self.split[1]), self._with_novelty(self.split[0], device)
        answers = answers_from(judge, Features(self.model, self.samples, held, device).windows(held))
        outputs, targets = answers[task.output_name], self.targets[held]
        merits = task.merits(outputs, targets)
        return {
            "task": task.kind,
            task.score_name: task.score_of(merits.mean()),
            "interval": sorted(map(task.score_of, mean_interval(merits, self.layout.groups[held]))),
            "samples": len(held),
            "calibration": task.calibration(outputs, targets),
            # What a network was trained on lies closer together than new samples do.
            "widening": max(threshold(answers["novelty"], USUAL_FALSE_ALARMS), 1.0) if judge.knows_usual else 1.0,
        }
