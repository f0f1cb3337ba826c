"""The report of a `distill` run."""

from dataclasses import replace
from typing import Any

from sparring.distillation import tables
from sparring.reporting import plots, sections
from sparring.reporting.page import Cell, Page, Section, Verdict
from sparring.reporting.request import ReportRequest
from sparring.supervised.report import on_given_data
from sparring.tasks.task import Task

_CLOSE_POINTS, _FAR_POINTS = 3, 15


def page(request: ReportRequest) -> Page:
    student, state, with_samples = request.model, request.folder.load_checkpoint()["method"], request.with_samples
    info = student.info
    score, parts = on_given_data(request)
    if "teacher" in info:
        parts.append(_beside_teacher(info))
    if with_samples and state["student_steps"] and len(state["shown"]):
        groups = [[Cell(student.modality.picture(x.numpy()))] for x in state["shown"]]
        parts.append(Section("Generated samples", "The last inputs that the student learned from.", groups=groups))
    if state["balance"].any():
        names = student.classes if with_samples else range(len(student.classes))
        plot = plots.bars("The teacher's answers", names, 100 * state["balance"].numpy())
        parts.append(Section("Class balance", "The student cannot learn a class that it is never shown.", [plot]))
    verdict = _verdict(student.task, info, 100 * state["agreement"].item() if state["student_steps"] else None)
    if score and not info.get("test"):
        verdict = replace(verdict, headline="The student is scored on --data. Its teacher was not.")
    return Page(request.title, replace(verdict, score=score), parts + sections.training(request.log, info))


def _beside_teacher(info: dict[str, Any]) -> Section:
    test = info["test"] or {}
    text = "Latency is for one sample, on the device that trained the student."
    if "teacher_samples" in test and test["teacher_samples"] < test["samples"]:
        text += f" To save time, the teacher was scored on {test['teacher_samples']:,} of {test['samples']:,} samples."
    return Section("Size and speed", text, table=tables.beside_teacher(info))


def _verdict(task: Task, info: dict[str, Any], agreement: float | None) -> Verdict:
    test, reasons = info.get("test") or {}, sections.unfinished(info)
    if "agreement" in test:
        reasons.append(f"On the test data, which never steered training, it agrees by {test['agreement']:.1f}%.")
    if agreement is not None:
        reasons.append(f"On its last training inputs it agreed with the teacher by {agreement:.1f}%.")
    own, theirs = test.get(task.score_name), test.get(f"teacher_{task.score_name}")
    if own is None:
        advice = "Agreement does not show accuracy. `--test`, or `sparring evaluate`, measures it on labelled data."
        return Verdict("unsure", "The student's accuracy on real data is unknown.", [*reasons, advice])
    scores = f"The student's {task.score_name} on real data is {task.shown(own)}"
    if test.get("training_score"):
        return Verdict("unsure", f"{scores}, but it was fitted on those very labels.", reasons)
    if theirs is None:
        return Verdict("unsure", f"{scores}. Its teacher was not scored.", reasons)
    # In points of accuracy, or in percent of the teacher's error.
    gap = theirs - own if task.higher_is_better else 100 * (own - theirs) / max(theirs, 1e-12)
    headline = f"{scores}, and its teacher's {task.shown(theirs)}."
    return Verdict("good" if gap <= _CLOSE_POINTS else "unsure" if gap <= _FAR_POINTS else "bad", headline, reasons)
