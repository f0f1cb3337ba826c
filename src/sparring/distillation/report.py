"""The report of a `distill` run."""

from typing import Any

from sparring.distillation import tables
from sparring.reporting import plots, sections
from sparring.reporting.page import Cell, Page, Section, Verdict
from sparring.reporting.request import ReportRequest

_CLOSE_POINTS, _FAR_POINTS = 3, 15


def page(request: ReportRequest) -> Page:
    student, state, with_samples = request.model, request.folder.load_checkpoint()["method"], request.with_samples
    info, parts = student.info, []
    if "teacher" in info:
        parts.append(_beside_teacher(info))
    if with_samples and state["student_steps"] and len(state["shown"]):
        groups = [[Cell(student.modality.picture(x.numpy()))] for x in state["shown"]]
        parts.append(Section("Generated samples", "The last inputs that the student learned from.", groups=groups))
    if student.task.predicts and state["student_steps"]:
        names = student.classes if with_samples else range(len(student.classes))
        plot = plots.bars("The teacher's answers", names, 100 * state["balance"].numpy())
        parts.append(Section("Class balance", "The student cannot learn a class that it is never shown.", [plot]))
    return Page(
        request.title,
        _verdict(info, state["agreement"].item() if state["student_steps"] else None),
        parts + sections.training(request.log, info),
    )


def _beside_teacher(info: dict[str, Any]) -> Section:
    test = info["test"] or {}
    text = "Latency is for one sample, on the device that trained the student."
    if "teacher_samples" in test and test["teacher_samples"] < test["samples"]:
        text += f" To save time, the teacher was scored on {test['teacher_samples']:,} of {test['samples']:,} samples."
    return Section("Size and speed", text, table=tables.beside_teacher(info))


def _verdict(info: dict[str, Any], agreement: float | None) -> Verdict:
    test, reasons = info.get("test") or {}, sections.unfinished(info)
    if "agreement" in test:
        reasons.append(f"On the test data, which never steered training, it agrees by {test['agreement']:.1f}%.")
    if agreement is not None:
        reasons.append(f"On its last training inputs it agreed with the teacher by {agreement:.1f}%.")
    if "accuracy" not in test:
        advice = "Agreement does not show accuracy. `--test`, or `sparring evaluate`, measures it on labelled data."
        return Verdict("unsure", "The student's accuracy on real data is unknown.", [*reasons, advice])
    scores = f"The student scores {test['accuracy']:.1f}% on real data"
    if "teacher_accuracy" not in test:
        return Verdict("unsure", f"{scores}, from the labels alone.", reasons)
    gap = test["teacher_accuracy"] - test["accuracy"]
    headline = f"{scores}, and its teacher {test['teacher_accuracy']:.1f}%."
    return Verdict("good" if gap <= _CLOSE_POINTS else "unsure" if gap <= _FAR_POINTS else "bad", headline, reasons)
