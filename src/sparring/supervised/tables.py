"""The figures of `probe` and `evaluate` in words and rows, for both a terminal and a page."""

from typing import Any

from sparring.reporting.tables import Figures, Table

CONTROLS = {"untrained": "Untrained encoder", "start": "The model it started from", "raw_input": "Raw input"}
_MOST_GROUPS_SHOWN = 30


def task_of(figures: Figures) -> Any:
    from sparring.tasks.kinds import TASKS  # it imports torch, which --help does without

    return TASKS[figures["task"]]()


def headline(figures: Figures, where: str) -> str:
    task = task_of(figures)
    if figures[task.score_name] is None:
        return f"No {task.score_title}, which needs labelled anomalies beside normal samples."
    low, high = map(task.shown, figures["interval"])
    return f"{task.score_title} {task.shown(figures[task.score_name])} (95% interval {low} to {high}) {where}."


def probe_caption(probe: Figures) -> str:
    if not probe["samples_scored"]:
        learned = "Fitted, with no score, on" if task_of(probe).predicts else "Learned what is normal from"
        return f"{learned} {probe['labels_used']:,} samples."
    scored = f"{probe['scored_on']} ({probe['samples_scored']:,})"
    return headline(
        probe, f"from {probe['labels_used']:,} {'labels' if task_of(probe).predicts else 'samples'}, on {scored}"
    )


def details(figures: Figures) -> list[str]:
    task, lines = task_of(figures), []
    if "folds" in figures:
        lines.append(f"Fold by fold: {', '.join(map(task.shown, figures['folds']))}.")
    if "interval" in figures:
        lines += task.summary(figures)
    if figures.get("false_alarms") is not None and "new_flagged" not in figures:
        lines.append(f"{figures['false_alarms']:.1f}% of the usual samples are flagged unknown.")
    return lines


def probe(figures: Figures) -> Table:
    """The model beside its controls."""
    if not figures["controls"]:
        return []
    task, lead = task_of(figures), figures["lead"]
    rows = {"This model": figures}
    if lead["labels_used"] != figures["labels_used"]:
        rows[f"With the controls' {lead['labels_used']:,} labels"] = lead
    rows |= {CONTROLS[name]: scores for name, scores in figures["controls"].items()}
    columns = {task.score_name: "linear", f"knn_{task.score_name}": "kNN"} if task.predicts else {task.score_name: ""}
    return [
        (task.score_title, *columns.values()),
        *((name, *(task.shown(own[key]) if key in own else "-" for key in columns)) for name, own in rows.items()),
    ]


def groups(figures: Figures) -> Table:
    """Worst first."""
    task, each = task_of(figures), figures.get("per_group", {})
    worst = sorted(each, key=lambda name: each[name][task.score_name], reverse=not task.higher_is_better)
    rows = [(name, each[name]["samples"], task.shown(each[name][task.score_name])) for name in worst]
    title = "Group" if len(rows) <= _MOST_GROUPS_SHOWN else f"The worst of {len(rows)} groups"
    return [(title, "samples", task.score_title), *rows[:_MOST_GROUPS_SHOWN]] if rows else []


def ranking(figures: Figures) -> Table:
    task = task_of(figures)
    rows = [
        (
            each["model"],
            task.shown(each[task.score_name]),
            " to ".join(map(task.shown, each["interval"])),
            f"{each['megabytes']:.2f}",
            f"{each['milliseconds']:.2f}",
        )
        for each in figures.get("ranking", [])
    ]
    return [("Model", task.score_title, "95% interval", "MB", "ms a sample"), *rows] if rows else []
