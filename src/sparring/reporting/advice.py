"""What to do after a run, as commands to copy."""

from pathlib import Path

from sparring.analysis.faults import Faults
from sparring.reporting.commands import command, unused_name
from sparring.reporting.page import Step, Verdict
from sparring.reporting.request import ReportRequest
from sparring.resolver import is_public
from sparring.settings import flag


def next_steps(request: ReportRequest, usable: bool, verdict: Verdict, faults: Faults) -> list[Step]:
    """A page for sharing has RUN and DATA in place of the user's names."""
    samples, model, private = request.samples, request.model, request.with_samples
    assert samples is not None
    run: str | Path = request.folder.home if private else "RUN"
    data: list[str | Path] = [samples.source if private and isinstance(samples.source, Path) else "DATA"]
    for name, value in samples.reading.chosen().items() if private else ():
        data += [f"{flag(name)}={each}" for each in value] if isinstance(value, tuple) else _option(name, value)
    labelled, steps = samples.task is not None, []
    if not model.info["finished"]:
        steps.append(Step("Go on with the run.", command("resume", run)))
    if model.task.predicts:
        using = command("predict", run, "NEW_DATA", "--out", unused_name(Path("predictions.csv")))
        steps.append(Step("Use the model on new data.", using))
        steps.append(Step("Score it on labelled data that it has not seen.", command("evaluate", run, "TEST_DATA")))
    elif not usable or (verdict.level != "good" and not labelled and not is_public(model)):
        again = command("pretrain", *data, "--out", unused_name(Path(run).absolute()) if private else "NEW_RUN")
        steps.append(Step("Train again, with the default settings and length.", again))
    elif labelled:
        saving = command("probe", run, *data, "--out", unused_name(Path("classifier")))
        steps.append(Step("Fit a model to all of your labels, and save it.", saving))
    labelling = [] if samples.reading.labels else ["--labels", "labels.csv"]
    if usable and not labelled and not model.task.predicts:
        text = "Label a few samples. The page picks those that teach most, and saves a classifier."
        steps.append(Step(text, command("label", run, *data, *labelling)))
    if usable and (len(faults.duplicates) or (faults.mistakes is not None and len(faults.mistakes))):
        listing = command("audit", run, *data, "--out", unused_name(Path("audit.csv")))
        steps.append(Step("List all the likely label mistakes, duplicates and outliers.", listing))
    if model.modality.public_model and not is_public(model):
        name, when = model.modality.public_model
        models = [name] if model.task.predicts else [run, name]
        trying = command("probe", *models, *data) if labelled else command("label", name, *data, *labelling)
        steps.append(Step(f"{when} This command downloads one, and needs sparring[hf] installed.", trying))
    return steps


def _option(name: str, value: object) -> list[str | Path]:
    if name == "labels":
        return [flag(name), Path(str(value)).expanduser()]
    return [f"{flag(name)}={value}"] if str(value).startswith("-") else [flag(name), str(value)]
