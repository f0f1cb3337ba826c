"""`evaluate`: a model's scores on labelled data that it was not fitted on."""

from typing import Any

import numpy as np

from sparring.devices import choose_device
from sparring.reading import Data, read
from sparring.resolver import ModelLike, open_model
from sparring.runtime.decoding import decoder_for
from sparring.runtime.event_scores import score_events
from sparring.supervised.answers import answers_of
from sparring.supervised.digests import not_fitted_on
from sparring.supervised.model_network import ModelNetwork
from sparring.supervised.options import EvaluateOptions
from sparring.supervised.scoring import figures_of
from sparring.tasks.anomaly import Anomaly
from sparring.tasks.choices import Choices


def evaluate(model: ModelLike, data: Data, **options: Any) -> dict[str, Any]:
    """Score a model on labelled `data`: `accuracy` or `auroc` in percent, or `rmse`, with its `interval`.

    Samples that the model was fitted on are left out; if there are no others, `training_score` is true.
    Rows of a `confusion` are true classes and columns predicted ones, both in the order of `classes`.
    `options` are the fields of `sparring.supervised.options.EvaluateOptions`.
    """
    chosen, opened = EvaluateOptions(**options), open_model(model)
    decoder, task = decoder_for(opened.decoding(), chosen.false_alarms), opened.task
    if not task.explains:
        chosen.refuse("normal", unless="a model of anomalies")
    samples = read(data, chosen, opened.spec, task=task.kind)
    task = Anomaly.of(samples, chosen.normal) if chosen.normal else task
    labelled = np.flatnonzero(task.labelled(task.targets(samples, required=True)))
    unseen = not_fitted_on(opened, samples, labelled)
    items = unseen if len(unseen) else labelled
    answers = answers_of(opened, samples, choose_device(chosen.device), items)
    columns = decoder.columns(answers)
    if not opened.knows_usual:
        del columns["unknown"]
    figures = figures_of(task, answers[task.output_name], columns, samples, items)
    if isinstance(task, Choices) and not samples.spans().empty:
        fitted_on = samples.table()["file"].iloc[np.setdiff1d(labelled, items)]
        figures |= score_events(
            ModelNetwork(opened, choose_device(chosen.device)), samples, fitted_on, chosen.false_alarms
        )
    return figures | {
        "samples": len(items),
        "left_out": len(labelled) - len(items),
        "training_score": not len(unseen),
        "scored_on": "samples" if len(unseen) else "its own training samples",
    }
