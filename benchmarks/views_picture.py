"""Draws what pretraining learned about the views of some series data sets, a row for each."""

from pathlib import Path

import cyclopts
import torch
from matplotlib.figure import Figure

import sparring
from benchmarks.runs import part
from sparring.data import load
from sparring.pretraining.views_report import findings, shown

COLUMNS = ("Warp", "Gain", "Drift", "Noise", "Viewmaker")
COLOURS = ("#e8710a", "#1a73e8", "#188038")


def main(work: Path, out: Path, /, *sets: Path) -> None:
    """WORK holds the runs that `benchmarks.defaults` made of these `sets`."""
    torch.manual_seed(0)
    figure = Figure(figsize=(11, 1.7 * len(sets) + 0.4), layout="constrained")
    figure.suptitle("One sample (black) and three of its views, at the strengths that were learned with no labels")
    for row, folder in zip(figure.subplots(len(sets), len(COLUMNS), sharey="row", squeeze=False), sets, strict=True):
        model = sparring.load(work / f"{folder.name}-default-0")
        sample = torch.from_numpy(load(part(folder.parent, folder.name, "train")).batch(slice(1)))
        views = {each.title: each.view for each in findings(model)}
        for axes, title in zip(row, COLUMNS, strict=True):
            view = views[title]
            for drawn, colour in zip(shown(model, view, sample.repeat(len(COLOURS), 1, 1)), COLOURS, strict=True):
                axes.plot(drawn[0], color=colour, linewidth=0.9)
            axes.plot(sample[0, 0], color="black", linewidth=1.2)
            strength = view.budget if title == "Viewmaker" else view.strength
            axes.set(xticks=[], yticks=[], title=f"{title} {strength.item():.0%}")
        row[0].set_ylabel(folder.name, fontsize=8)
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    cyclopts.run(main)
