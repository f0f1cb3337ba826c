"""A student's figures, for both a terminal and a page."""

from sparring.reporting.tables import Figures, Table


def beside_teacher(info: Figures) -> Table:
    rows: Table = [("", "parameters", "MB", "ms a sample", "test accuracy")]
    for role, name in (("student", "accuracy"), ("teacher", "teacher_accuracy")):
        size, score = info[role]["parameters"], (info["test"] or {}).get(name)
        costs = f"{size:,}", f"{4e-6 * size:.2f}", f"{info[role]['milliseconds']:.2f}"
        rows.append((role.title(), *costs, "-" if score is None else f"{score:.1f}"))
    return rows
