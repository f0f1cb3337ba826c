"""The sections of a report that show the user's own samples."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from sparring.analysis.faults import Faults
from sparring.analysis.neighbours import Neighbours
from sparring.data import Samples
from sparring.data.draws import spread_rows
from sparring.devices import seeded
from sparring.modalities import modality_of
from sparring.model import Model
from sparring.reporting.page import Cell, Section
from sparring.views.generic import Crop

_ROWS = 6
_LONGEST_CAPTION = 48


class Gallery:
    def __init__(self, samples: Samples) -> None:
        self.samples, self.modality = samples, modality_of(samples.spec)
        self.names = samples.table()["id"]
        self.spread = spread_rows(len(self.names), _ROWS)

    def _window(self, item: int) -> int:
        return int(np.searchsorted(self.samples.items, item))

    def cell(self, item: int, caption: str | None = None) -> Cell:
        window, name = self._window(item), str(self.names.iloc[item])
        picture = self.modality.picture(self.samples.batch(np.array([window]))[0])
        caption = caption or (name if len(name) <= _LONGEST_CAPTION else "…" + name[-_LONGEST_CAPTION:])
        return Cell(picture, caption, self.modality.sound(self.samples, window))

    @torch.no_grad()
    def views(self, model: Model) -> Section:
        x = torch.from_numpy(self.samples.batch(np.array([self._window(item) for item in self.spread])))
        learned = any(True for _ in model.views.parameters())
        raw: nn.Module | None = None
        before = view = x
        with seeded(x.device, 0):
            for stage in model.views:
                start, x = view, stage(x)
                raw = stage if stage is model.standardise else raw
                view = x if raw is None else model.standardise.undo(x)
                if learned and any(True for _ in stage.parameters()):
                    before, delta = start, view - start
                elif not learned:
                    before = view if isinstance(stage, Crop) else before
                    delta = view - before
        if x.ndim == 4:
            delta, view = (nn.functional.interpolate(each, model.spec.shape[1:]) for each in (delta, view))
        groups = [
            [
                self.cell(item, "input"),
                Cell(self.modality.change_picture(delta[row].numpy()), "perturbation"),
                Cell(self.modality.picture(view[row].numpy()), "view"),
            ]
            for row, item in enumerate(self.spread)
        ]
        what = (
            "what the viewmaker learned to add" if learned else "what random changes did to the crop; no viewmaker ran"
        )
        text = f"The encoder learns to ignore what tells a view from its input. The perturbation is {what}."
        return Section("Views", text, groups=groups)

    def neighbours(self, near: Neighbours) -> Section:
        nearest = [[self.cell(item), *map(self.cell, near.nearest[item, :3])] for item in self.spread[:4]]
        return Section("Nearest neighbours", "Each group is a sample, then the three most like it.", groups=nearest)

    def remarked(self, item: int, remark: str) -> Cell:
        return replace(cell := self.cell(item), caption=f"{cell.caption}: {remark}")


def audit_sections(faults: Faults, gallery: Gallery | None) -> list[Section]:
    """The heads of the lists that `audit` writes. Without a gallery, only how long they are."""
    mistakes, copies, count = faults.mistakes, faults.duplicates, len(faults.near.nearest)
    wrong: list[list[Cell]] = []
    pairs, strange = wrong, wrong
    if gallery:
        labels = gallery.samples.table()["label"]
        doubted = [] if mistakes is None else mistakes[["item", "reason"]].to_numpy()[:_ROWS].tolist()
        wrong = [[gallery.remarked(item, f"labelled {labels.iloc[item]}; {reason}")] for item, reason in doubted]
        copied = copies[["original", "item", "reason"]].to_numpy()[:_ROWS]
        pairs = [[gallery.cell(original), gallery.remarked(item, reason)] for original, item, reason in copied]
        strange = [[gallery.remarked(*each)] for each in faults.outliers[["item", "reason"]].to_numpy()[:_ROWS]]
    inflating = " Copies on both sides of a split inflate scores." * bool(len(copies))
    sections = [
        Section("Duplicates", f"Of {count:,} samples, {len(copies):,} copy another.{inflating}", groups=pairs),
        Section("Outliers", "The samples furthest from all others: rare kinds, or faulty files.", groups=strange),
    ][: 2 if gallery else 1]
    if mistakes is None:
        return sections
    text = f"For {len(mistakes):,} label(s), similar samples say otherwise. Some are mistakes, and some are just hard."
    return [Section("Likely label mistakes", text, groups=wrong), *sections]
