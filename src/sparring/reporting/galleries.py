"""The sections of a report that show the user's own samples."""

import numpy as np
import torch
from torch import nn

from sparring.analysis.neighbours import Neighbours
from sparring.data import Samples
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
        self.spread = np.unique(np.linspace(0, len(self.names) - 1, _ROWS).astype(int))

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

    def surroundings(self, near: Neighbours) -> list[Section]:
        nearest = [[self.cell(item), *map(self.cell, near.nearest[item, :3])] for item in self.spread[:4]]
        pairs = near.near_duplicates()
        return [
            Section("Nearest neighbours", "Each group is a sample, then the three most like it.", groups=nearest),
            Section(
                "Outliers",
                "The samples furthest from their neighbours: rare kinds, or faulty files.",
                groups=[[self.cell(item)] for item in near.outliers()[:_ROWS]],
            ),
            duplicates(near, [list(map(self.cell, pair)) for pair in pairs[:_ROWS]]),
        ]


def duplicates(near: Neighbours, groups: list[list[Cell]]) -> Section:
    count = len(near.near_duplicates())
    text = f"Among {len(near.nearest):,} samples, {count:,} pair(s) are under a quarter of the usual distance apart."
    return Section(
        "Near-duplicates", text + " Copies on both sides of a split inflate scores." * bool(count), groups=groups
    )
