"""`probe`: how well a few labels go with a model's features, beside two controls."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.devices import choose_device, seeded
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.reading import Data, Location, as_path, read
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_folder
from sparring.storage.run_folder import RunFolder
from sparring.supervised.controls import raw_input, untrained
from sparring.supervised.methods import LinearEvaluation
from sparring.supervised.options import ProbeOptions
from sparring.tasks.labels import UNLABELLED, class_indices, classes_of, labels_for, require_known_labels
from sparring.tasks.linear import (
    Split,
    fit_linear,
    held_out_splits,
    limit_per_class,
    nearest_neighbour_votes,
)
from sparring.training.batches import Batches
from sparring.training.loop import Trainer
from sparring.training.optimisation import Optimisation
from sparring.training.run_clock import Clock

_MOST_FITTED_TO_SCORE = 20_000

Features = Callable[[np.ndarray], np.ndarray]


class ProbeResult(dict[str, Any]):
    """The figures that `probe` measured, with accuracies in percent. `classifier` is the model that it saves."""

    classifier: Model


def probe(
    model: ModelLike, data: Data, test: Data | None = None, out: Location | None = None, **options: Any
) -> ProbeResult:
    """Fit linear and kNN classifiers on the labelled part of `data`, and score them on `test`.

    Without `test`, whole recordings or groups of `data` are held out. The linear classifier that is saved
    to `out` is fitted on all of `data`'s labels. `options` are the fields of `ProbeOptions`.
    """
    chosen = ProbeOptions(**options)
    if test is None:
        chosen.refuse("test_labels", unless="--test DATA")
    if out is not None:
        check_folder(as_path(out), chosen.overwrite, model, data, test, *chosen.inputs())
        if RunFolder(as_path(out)).exists():
            raise SparringError(f"{out} holds a run, which a classifier would spoil. Choose another --out.")
    opened, samples = model_and_samples(model, data, chosen)
    trial = _Trial(samples, None if test is None else read(test, _for_test_data(chosen), opened.spec), chosen)
    figures, classifier = trial.measure(opened, refit=True)
    controls = {"untrained": untrained(opened, samples, chosen.seed), "raw_input": raw_input(opened)}
    result = ProbeResult(
        **figures,
        controls={name: trial.measure(control)[0] for name, control in controls.items()},
        classes=trial.classes,
        labels_used=len(trial.splits[0][0]),
        samples_scored=sum(len(scored) for _, scored in trial.splits),
        scored_on=trial.scored_on,
    )
    result.classifier = copy.deepcopy(classifier).cpu().eval()
    if out is not None:
        result.classifier.save(as_path(out), chosen.overwrite)
    return result


def _for_test_data(options: ProbeOptions) -> ProbeOptions:
    """The training labels' file is never applied: the same file names may stand for other samples there."""
    column = None if options.labels and not options.test_labels else options.label_column
    return replace(options, labels=options.test_labels, label_column=column, group_column=None, group_pattern=None)


class _Trial:
    """The labels and the splits, which the model and its controls share."""

    def __init__(self, samples: Samples, test: Samples | None, options: ProbeOptions) -> None:
        self.samples, self.test, self.options = samples, test, options
        self.device = choose_device(options.device)
        table = samples.table()
        self.classes = classes_of(table["label"])
        self.targets = self.truth = class_indices(table["label"], self.classes)
        self.labelled = np.flatnonzero(self.targets != UNLABELLED)
        self.splits: list[Split]
        if test is None:
            groups = pd.factorize(table["group"])[0]
            folds = held_out_splits(self.labelled, self.targets, groups, options.seed)
            drawn = [(self._drawn(fit), scored) for fit, scored in folds]
            self.splits = [(fit[seeded_rows(len(fit), _MOST_FITTED_TO_SCORE)], scored) for fit, scored in drawn]
            grouped = len(np.unique(groups[self.labelled])) < len(self.labelled)
            self.scored_on = "held-out recordings or groups" if grouped else "held-out samples"
        else:
            self.truth = require_known_labels(labels_for(test, self.classes), self.classes, "--test-labels")
            self.labelled = self._drawn(self.labelled)
            self.splits = [(self.labelled, np.flatnonzero(self.truth != UNLABELLED))]
            self.scored_on = "the test data"

    def _drawn(self, items: np.ndarray) -> np.ndarray:
        return limit_per_class(items, self.targets, self.options.labels_per_class, self.options.seed)

    def measure(self, model: Model, refit: bool = False) -> tuple[dict[str, float], Model]:
        """Accuracies over the splits, and a classifier; with `refit`, one that has seen the held-out labels too."""
        readout = model.modality.published.probe_reads if self.options.protocol == "paper" else "embedding"
        model = model.with_classifier(self.classes, 1, readout=readout)
        hits = np.zeros(2)
        with evaluating(model, self.device):
            everything = self._drawn(self.labelled)
            needed = [fit for fit, _ in self.splits]
            if self.test is None:
                needed += [scored for _, scored in self.splits] + [everything] * refit
            known = self._features(model, self.samples, np.unique(np.concatenate(needed)))
            unseen = known if self.test is None else self._features(model, self.test, self.splits[0][1])
            for fit, scored in self.splits:
                fitted, queries = known(fit), unseen(scored)
                classifier = self._fit(model, fit, fitted)
                assert classifier.classifier is not None
                linear = classifier.classifier.cpu()(torch.from_numpy(queries)).argmax(1).numpy()
                votes = nearest_neighbour_votes(fitted, self.targets[fit], queries)
                hits += [(answers == self.truth[scored]).sum() for answers in (linear, votes)]
            if refit and self.test is None:
                classifier = self._fit(model, everything, known(everything))
        percent = (100 * hits / sum(len(scored) for _, scored in self.splits)).round(2).tolist()
        return {"accuracy": percent[0], "knn_accuracy": percent[1]}, classifier

    def _features(self, model: Model, samples: Samples, items: np.ndarray) -> Features:
        """A look-up of the features of any of `items`, which are computed once."""
        values = outputs_of(
            lambda x: model.read_out(model.standardise(x)), samples, self.device, items, thread_safe=model.thread_safe
        )
        return lambda wanted: np.asarray(values[np.searchsorted(items, wanted)])

    def _fit(self, model: Model, items: np.ndarray, features: np.ndarray) -> Model:
        with seeded(torch.device("cpu"), self.options.seed):
            classifier = model.with_classifier(self.classes, features.shape[1])
        if self.options.protocol == "paper":
            self._train_on_views(classifier, items)
        else:
            assert classifier.classifier is not None
            weight, bias = map(torch.from_numpy, fit_linear(features, self.targets[items], len(self.classes)))
            classifier.classifier.load_state_dict({"weight": weight, "bias": bias})
        return classifier

    def _train_on_views(self, classifier: Model, items: np.ndarray) -> None:
        published, owners = classifier.modality.published, self.samples.items
        schedule = Optimisation("sgd", 0.01, published.probe_weight_decay, published.probe_schedule)
        method = LinearEvaluation(classifier, torch.from_numpy(self.targets[owners]), schedule)
        windows = np.flatnonzero(np.isin(owners, items))
        batches = Batches(self.samples, published.probe_batch_size, self.options.seed, windows)
        Trainer(method, batches, Clock(self.options.epochs * batches.per_epoch), self.device).run("Probing")
