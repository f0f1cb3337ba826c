"""A student's figures, for both a terminal and a page."""

from sparring.reporting.tables import Figures, Table

# Named here, since the tasks themselves would import PyTorch into every command.
_SCORE_FORMS = {"accuracy": ".1f", "auroc": ".1f", "rmse": ".4g"}


def score_name(test: Figures) -> str | None:
    return next((name for name in _SCORE_FORMS if name in test), None)


def beside_teacher(info: Figures) -> Table:
    test = info["test"] or {}
    name, part = score_name(test) or "accuracy", "training" if "training_score" in test else "test"
    rows: Table = [("", "parameters", "MB", "ms a sample", f"{part} {name}")]
    for role, score in (("student", test.get(name)), ("teacher", test.get(f"teacher_{name}"))):
        size = info[role]["parameters"]
        costs = f"{size:,}", f"{4e-6 * size:.2f}", f"{info[role]['milliseconds']:.2f}"
        rows.append((role.title(), *costs, "-" if score is None else format(score, _SCORE_FORMS[name])))
    return rows
