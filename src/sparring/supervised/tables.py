"""A probe's figures, for both a terminal and a page."""

from sparring.reporting.tables import Figures, Table


def probe_caption(probe: Figures) -> str:
    scored = f"{probe['scored_on']} ({probe['samples_scored']:,})"
    return f"Accuracy in percent from {probe['labels_used']:,} labels, on {scored}"


def probe(figures: Figures) -> Table:
    controls = figures["controls"]
    rows = {"This model": figures, "Untrained encoder": controls["untrained"], "Raw input": controls["raw_input"]}
    return [
        ("", "linear", "kNN"),
        *((name, f"{each['accuracy']:.1f}", f"{each['knn_accuracy']:.1f}") for name, each in rows.items()),
    ]
