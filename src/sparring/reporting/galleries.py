"""The sections of a report that show the user's own samples."""

import numpy as np
import torch
from torch import nn

from sparring.analysis.neighbours import Neighbours
from sparring.data import Samples
from sparring.model import Model
from sparring.reporting.page import Cell, Section, data_address
from sparring.reporting.pictures import change, picture
from sparring.training.devices import seeded
from sparring.views.generic import Crop

_ROWS = 6
_LONGEST_CAPTION = 48


class Gallery:
    def __init__(self, samples: Samples) -> None:
        self.samples, self.table = samples, samples.table(per_window=True)
        self.names = samples.table()["id"]
        self.spread = np.unique(np.linspace(0, len(self.names) - 1, _ROWS).astype(int))

    def _window(self, item: int) -> int:
        return int(np.searchsorted(self.samples.items, item))

    def cell(self, item: int, caption: str | None = None) -> Cell:
        window, spec, name = self._window(item), self.samples.spec, str(self.names.iloc[item])
        sound = None
        if spec.kind == "audio":
            from sparring.data.audio.excerpts import excerpt

            row, source = self.table.iloc[window], self.samples.source
            content = excerpt(source / row["file"] if source.is_dir() else source, row["start"], row["end"])
            sound = content and data_address(content, "audio/mpeg")
        caption = caption or (name if len(name) <= _LONGEST_CAPTION else "…" + name[-_LONGEST_CAPTION:])
        return Cell(picture(self.samples.batch(np.array([window]))[0], spec), caption, sound or None)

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
                Cell(change(delta[row].numpy(), model.spec), "perturbation"),
                Cell(picture(view[row].numpy(), model.spec), "view"),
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
