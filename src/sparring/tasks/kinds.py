"""The table of tasks."""

from sparring.data import Samples
from sparring.runtime.durations import event_facts
from sparring.tasks.anomaly import Anomaly
from sparring.tasks.classes import Classes
from sparring.tasks.number import Number
from sparring.tasks.tags import Tags
from sparring.tasks.task import Task

TASKS: dict[str, type[Task]] = {task.kind: task for task in (Task, Classes, Tags, Number, Anomaly)}


def task_for(samples: Samples, kind: str = "auto") -> Task:
    """`auto` is the task that the labels were read as."""
    task = TASKS[(samples.task or Classes.kind) if kind == "auto" else kind].of(samples)
    task.facts |= event_facts(samples)
    return task
