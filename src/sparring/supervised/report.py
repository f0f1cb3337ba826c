"""The reports of `train` and of a model that `probe` saved, and what other reports say of a probe."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.reporting.encoder import encoder_page, findings
from sparring.reporting.galleries import Gallery
from sparring.reporting.page import Page, Score, Section, Verdict
from sparring.reporting.plots import bars
from sparring.reporting.request import ReportRequest
from sparring.reporting.tables import Figures
from sparring.runtime.decoding import Columns, decoder_for
from sparring.supervised import plots, tables
from sparring.supervised.answers import answers_of
from sparring.supervised.digests import not_fitted_on
from sparring.supervised.event_plots import timeline
from sparring.supervised.scoring import figures_of

_MOST_ANSWERED, _STRANGEST_SHOWN = 3000, 6
_JUDGEMENT = "Whether that is enough depends on your use. `sparring probe` on a pretrained model gives a comparison."
_ADVICE = "`sparring evaluate` on labelled data from elsewhere is the surest test."


def probe_section(figures: Figures) -> Section:
    return Section("Probe", tables.probe_caption(figures), table=tables.probe(figures))


def against_controls(figures: Figures, reasons: list[str], subject: str = "the encoder") -> Verdict:
    """Good or bad only where the interval of the lead over the best control is clear of zero."""
    task, lead = tables.task_of(figures), figures["lead"]
    own, control = (task.shown(each[task.score_name]) for each in (lead, figures["controls"][lead["over"]]))
    low, high = lead["interval"]
    reasons = [
        tables.probe_caption(figures),
        f"It scores {own} where the best control, {tables.CONTROLS[lead['over']].lower()}, scores {control}. "
        f"Its lead lies between {low:.3g} and {high:.3g}.",
        *reasons,
    ]
    if low > 0:
        return Verdict("good", f"Pretraining worked: {subject} beats its controls.", reasons)
    if high < 0:
        return Verdict("bad", f"On your labels, {subject} does worse than a control.", reasons)
    return Verdict("unsure", f"On your labels, {subject} is not clearly ahead of its controls.", reasons)


def opening_score(figures: Figures, where: str) -> Score | None:
    task = tables.task_of(figures)
    if figures[task.score_name] is None:
        return None
    interval = " to ".join(map(task.shown, figures["interval"]))
    return Score(task.shown(figures[task.score_name]), interval, f"{task.score_title} {where}")


def probe_score(figures: Figures) -> Score | None:
    return opening_score(figures, f"from {figures['labels_used']:,} labels, on {figures['scored_on']}")


def page(request: ReportRequest) -> Page:
    found, held_out = findings(request), request.model.info.get("held_out")
    score, sections = _answers(request, found.samples)
    if held_out and not score:
        score = opening_score(held_out, f"on {held_out['samples']:,} samples that were held out until late in the run")
    headline = "The model trained." if score else "The model trained; its score on new data is unknown."
    verdict = Verdict("unsure", headline, [_JUDGEMENT if score else _ADVICE, *found.reasons], score)
    probe = Section("Probe", "This model was trained on labels, so a probe on them would flatter it.")
    written = encoder_page(request, found, found.failure or verdict, probe)
    return replace(written, sections=[*sections, *written.sections])


def saved_page(request: ReportRequest) -> Page:
    """Of a model without a run."""
    probe = request.model.info.get("probe")
    score, sections = on_given_data(request)
    if probe and "lead" in probe:
        verdict = replace(against_controls(probe, [], "this model's encoder"), score=score or probe_score(probe))
        return Page(request.title, verdict, [*sections, probe_section(probe)])
    headline = "The model is fitted." if score else "Only --data with labels can show how well this model does."
    return Page(
        request.title, Verdict("unsure", headline, [tables.probe_caption(probe)] if probe else [], score), sections
    )


def on_given_data(request: ReportRequest) -> tuple[Score | None, list[Section]]:
    """For a model whose report has no data but `--data`."""
    if request.samples is None:
        return None, []
    return _answers(request, request.samples.at_most(request.options.samples or _MOST_ANSWERED))


def _answers(request: ReportRequest, samples: Samples) -> tuple[Score | None, list[Section]]:
    """The score, if some labels are new to the model; and the sections on its answers."""
    model, task = request.model, request.model.task
    decoder, unseen = decoder_for(model.decoding()), not_fitted_on(model, samples, np.unique(samples.items))
    items = unseen if len(unseen) else np.unique(samples.items)
    answers = answers_of(model, samples, choose_device(request.options.device), items)
    columns, outputs = decoder.columns(answers), answers[task.output_name]
    sections = [_strangest(request, samples, items, columns, decoder.threshold)] if decoder.threshold else []
    if request.with_samples and request.samples is not None:
        sections += timeline(model, request.samples, request.options.device)
    try:
        targets = task.targets(samples, required=True)[items]
    except SparringError:  # the data has no labels for this model
        return None, sections
    labelled = task.labelled(targets)
    if not len(unseen) or not labelled.any() or model.seen.empty:
        return None, sections
    columns = {name: column[labelled] for name, column in columns.items()}
    figures = figures_of(task, outputs[labelled], columns, samples, items[labelled])
    where = f"on {labelled.sum():,} samples that it was not fitted on"
    score, headline = opening_score(figures, where), tables.headline(figures, where)
    if not request.with_samples:  # classes and groups are often named after people
        return score, [Section("Scores", headline), *sections]
    drawn = [plots.against_diagonal(check) for check in task.checks(columns, targets[labelled], outputs[labelled])]
    shown = [
        Section(str(table[0][0]), table=table) for table in (*task.tables(figures), tables.groups(figures)) if table
    ]
    return score, [Section("Scores", " ".join([headline, *tables.details(figures)]), drawn), *shown, *sections]


def _strangest(
    request: ReportRequest, samples: Samples, items: np.ndarray, columns: Columns, threshold: float
) -> Section:
    scores, flagged = columns["novelty"], columns["unknown"]
    text = f"{flagged.mean():.1%} of {len(items):,} samples are flagged as unlike those that the model was fitted on."
    drawn = [plots.novelty(scores, threshold)]
    if not request.with_samples:
        return Section("Unknown samples", text, drawn)
    if "strangest" in columns and flagged.any():
        shares = pd.Series(columns["strangest"][flagged]).value_counts(normalize=True)
        drawn.append(bars("The strangest part of those flagged", shares.index.tolist(), 100 * shares.to_numpy()))
    gallery = Gallery(samples)
    cells = [] if samples.texts else [[gallery.cell(items[row])] for row in np.argsort(-scores)[:_STRANGEST_SHOWN]]
    return Section("Unknown samples", text + " Below are the strangest." * bool(cells), drawn, groups=cells)
