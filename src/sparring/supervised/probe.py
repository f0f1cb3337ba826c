"""`probe`: how well a few labels go with a model's features, beside its controls or other models."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sparring.analysis.latency import seconds_a_call
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.model import Model
from sparring.reading import Data, Location, as_path, read
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.run_folder import check_classifier_folder
from sparring.supervised.controls import controls_of
from sparring.supervised.options import ProbeOptions
from sparring.supervised.probe_plan import ProbePlan, plan_fit, plan_probe
from sparring.supervised.probed_encoder import ProbedEncoder
from sparring.supervised.scoring import figures_of, mean_interval
from sparring.tasks.anomaly import Anomaly
from sparring.tasks.classes import Classes
from sparring.tasks.kinds import task_for
from sparring.tasks.task import Figures, Task

# With more labels than this, the model meets its controls on a draw of them.
_MOST_COMPARED = 2000
# For the saved model's report. None of these names a sample or a group.
_KEPT = ("task", "interval", "labels_used", "samples_scored", "scored_on", "controls", "lead")


class ProbeResult(dict[str, Any]):
    """The figures that `probe` measured, with shares in percent. `classifier` is the model that it saves."""

    classifier: Model


def probe(
    model: ModelLike | Sequence[ModelLike],
    data: Data,
    test: Data | None = None,
    out: Location | None = None,
    **options: Any,
) -> ProbeResult:
    """Fit a linear head to the labels of `data` on a model's frozen features, and score it on `test`.

    Without `test`, whole recordings or groups of `data` are held out in turn. The model that is saved to `out` is
    fitted on all of `data`'s labels. A list of models is ranked on one split, and the best is kept.
    `options` are the fields of `ProbeOptions`.
    """
    chosen = ProbeOptions(**options)
    sources: list[Any] = list(model) if isinstance(model, list | tuple) else [model]
    if not sources:
        raise SparringError("Give at least one model, and then the data.")
    if test is None:
        chosen.refuse("test_labels", unless="--test DATA")
    if out is not None:
        check_classifier_folder(as_path(out), chosen.overwrite, *sources, data, test, *chosen.inputs())
    opened = [_opened(source, data, test, chosen, must_score=out is None) for source in sources]
    ranking = _ranking(sources, opened, chosen) if len(sources) > 1 else []
    best, plan = opened[ranking[0]["position"] if ranking else 0]
    probed = ProbedEncoder(best, plan, chosen, to_save=True)
    outputs = probed.outputs(plan)
    classifier = probed.finished(outputs)
    result = ProbeResult(_figures(best, probed, outputs), **({"ranking": ranking} if ranking else {}))
    result.classifier = classifier
    classifier.info["probe"] = {name: result[name] for name in (plan.task.score_name, *_KEPT) if name in result}
    if out is not None:
        classifier.save(as_path(out), chosen.overwrite)
    return result


def probe_figures(model: Model, samples: Samples, device: str) -> Figures:
    """What `probe` gives, for a report: no model is kept."""
    options = ProbeOptions(device=device)
    probed = ProbedEncoder(model, plan_probe(task_for(samples), model, samples, None, options), options)
    return _figures(model, probed, probed.outputs(probed.plan))


def fit_unscored(source: ModelLike, data: Data, options: ProbeOptions) -> Model:
    """The model that `probe` would make, without its scores and controls."""
    model, samples, task = _task_and_samples(source, data, options)
    return ProbedEncoder(model, plan_fit(task, model, samples, options)[0], options, to_save=True).finished([])


def _task_and_samples(source: ModelLike, data: Data, options: ProbeOptions) -> tuple[Model, Samples, Task]:
    model, samples = model_and_samples(source, data, options)
    samples = samples.for_fitting()
    task = Anomaly.of(samples, options.normal) if options.task == Anomaly.kind else task_for(samples, options.task)
    task.facts |= options.facts
    if options.protocol == "paper" and not isinstance(task, Classes):
        raise SparringError("--protocol paper is for classes only.")
    return model, samples, task


def _opened(
    source: ModelLike, data: Data, test: Data | None, options: ProbeOptions, must_score: bool
) -> tuple[Model, ProbePlan]:
    model, samples, task = _task_and_samples(source, data, options)
    # The training labels' file is never applied: the same file names may stand for other samples there.
    column = None if options.labels and not options.test_labels else options.label_column
    reading = replace(options, labels=options.test_labels, label_column=column, group_column=None, group_pattern=None)
    spec = replace(model.spec, reading=samples.spec.reading, levels=samples.spec.levels)
    held_out = None if test is None else read(test, reading, spec, task=task.kind)
    return model, plan_probe(task, model, samples, held_out, options, must_score=must_score)


def _figures(model: Model, probed: ProbedEncoder, outputs: list[np.ndarray]) -> Figures:
    plan, task = probed.plan, probed.task
    if not plan.splits:
        nothing: Figures = {
            task.score_name: None,
            "labels_used": len(plan.fitted),
            "samples_scored": 0,
            "controls": {},
        }
        return {"task": task.kind, **nothing, "scored_on": "nothing"}
    figures = figures_of(task, np.concatenate(outputs), probed.columns(outputs), plan.scored_data, plan.scored)
    figures |= {"labels_used": _labels_used(plan), "samples_scored": len(plan.scored), "scored_on": plan.scored_on}
    if plan.test is None and model.seen.empty and model.info.get("method") == "supervised":
        figures["scored_on"] = "samples that the model may have been trained on"
    if figures[task.score_name] is None:
        return figures | {"controls": {}}
    if len(outputs) > 1 and task.predicts:
        folds = [task.headline(own, plan.truth[scored]) for own, (_, scored) in zip(outputs, plan.splits, strict=True)]
        figures |= {"folds": folds, "spread": float(f"{np.std(folds, ddof=1):.4g}")}
    return figures | _scores(probed, plan, outputs) | _beside_controls(model, probed)


def _labels_used(plan: ProbePlan) -> int:
    return round(np.mean([len(fit) for fit, _ in plan.splits]))


def _scores(probed: ProbedEncoder, plan: ProbePlan, outputs: list[np.ndarray]) -> Figures:
    task = plan.task
    scores = {task.score_name: task.headline(np.concatenate(outputs), plan.truth[plan.scored])}
    return scores | ({f"knn_{task.score_name}": probed.neighbours_score(plan)} if task.predicts else {})


def _beside_controls(model: Model, probed: ProbedEncoder) -> Figures:
    """Each control's scores, and the model's `lead` over the best of them on the same labels and samples."""
    task, options = probed.task, probed.options
    plan = probed.plan if probed.paper else probed.plan.smaller(_MOST_COMPARED)
    truth, sign = plan.truth[plan.scored], 1 if task.higher_is_better else -1
    own = task.merits(np.concatenate(probed.outputs(plan)), truth).astype(float)
    if np.isnan(own.mean()):
        return {"controls": {}}
    scores, merits = {}, {}
    for name, control in controls_of(model, plan.samples, options.seed):
        baseline = ProbedEncoder(control, plan, options)
        outputs = baseline.outputs(plan)
        scores[name], merits[name] = _scores(baseline, plan, outputs), task.merits(np.concatenate(outputs), truth)
    best = max(merits, key=lambda name: sign * merits[name].mean())
    gaps = mean_interval(own - merits[best], plan.scored_data.table()["group"].to_numpy()[plan.scored])
    theirs = merits[best].mean()
    lead = {
        "over": best,
        "interval": sorted(round(sign * (task.score_of(theirs + gap) - task.score_of(theirs)), 6) for gap in gaps),
        task.score_name: task.score_of(own.mean()),
        "labels_used": _labels_used(plan),
    }
    return {"controls": scores, "lead": lead}


def _ranking(sources: list[Any], opened: list[tuple[Model, ProbePlan]], options: ProbeOptions) -> list[Figures]:
    """Best first. Each plan in `opened` is replaced by one on the split that all share."""
    alone, rows = [plan for _, plan in opened], []
    for position, (source, (model, plan)) in enumerate(zip(sources, opened, strict=True)):
        plan = plan_probe(plan.task, model, plan.samples, plan.test, options, alone)
        opened[position], task = (model, plan), plan.task
        probed = ProbedEncoder(model, plan, options)
        merits = task.merits(np.concatenate(probed.outputs(plan)), plan.truth[plan.scored]) if plan.splits else None
        if merits is None or np.isnan(merits.mean()):
            raise SparringError("Ranking models for anomalies needs some labelled ones, in DATA or in --test.")
        groups = plan.scored_data.table()["group"].to_numpy()[plan.scored]
        with evaluating(model, probed.device), torch.no_grad():
            seconds = seconds_a_call(model.embed, torch.from_numpy(plan.samples.batch(slice(1))).to(probed.device))
        rows.append(
            {
                "model": os.fspath(source) if isinstance(source, str | os.PathLike) else f"model {position + 1}",
                "position": position,
                task.score_name: task.score_of(merits.mean()),
                "interval": sorted(map(task.score_of, mean_interval(merits, groups))),
                "megabytes": round(sum(each.nbytes for each in model.encoder.state_dict().values()) / 1e6, 2),
                "milliseconds": round(1000 * seconds, 3),
            }
        )
    return sorted(rows, key=lambda row: (row[task.score_name] * (-1 if task.higher_is_better else 1), row["megabytes"]))
