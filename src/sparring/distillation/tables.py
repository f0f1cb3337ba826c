"""A student's figures, for both a terminal and a page."""

from sparring.reporting.tables import Figures, Table


def beside_teacher(info: Figures) -> Table:
    test = info["test"] or {}
    name, form = ("rmse", ".4g") if "rmse" in test else ("accuracy", ".1f")
    rows: Table = [
        ("", "parameters", "MB", "ms a sample", f"{'training' if 'training_score' in test else 'test'} {name}")
    ]
    for role, score in (("student", test.get(name)), ("teacher", test.get(f"teacher_{name}"))):
        size = info[role]["parameters"]
        costs = f"{size:,}", f"{4e-6 * size:.2f}", f"{info[role]['milliseconds']:.2f}"
        rows.append((role.title(), *costs, "-" if score is None else format(score, form)))
    return rows
