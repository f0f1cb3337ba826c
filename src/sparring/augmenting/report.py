"""The report of a DAGAN."""

import torch

from sparring.augmenting.model import Dagan
from sparring.data import Samples
from sparring.data.draws import spread_rows
from sparring.devices import seeded
from sparring.modalities import modality_of
from sparring.reporting import sections, tables
from sparring.reporting.page import Cell, Page, Section, Verdict
from sparring.reporting.request import ReportRequest

_ROWS, _DRAWS = 8, 4
_LEAST_PERCENT, _MOST_PERCENT = 25, 150


def page(request: ReportRequest) -> Page:
    info, parts = request.model.info, []
    verdict = Verdict("unsure", "This run has no scores yet.", sections.unfinished(info))
    if scores := info.get("scores"):
        (figures,) = scores.values()
        verdict, parts = _verdict(**figures), [Section("Scores", table=tables.scores(scores))]
    if request.with_samples and request.samples is not None:
        parts.append(_gallery(request.model, request.samples))
    return Page(request.title, verdict, parts + sections.training(request.log, info))


def _verdict(change: float, variety: float) -> Verdict:
    reasons = [
        f"It changes a sample by {change:.0f}% of the distance between two real classmates, "
        f"and two of its draws differ by {variety:.0f}%."
    ]
    if change < _LEAST_PERCENT:
        return Verdict("bad", "The generator hardly changes its input. Train it for longer.", reasons)
    if change > _MOST_PERCENT:
        return Verdict("bad", "The generator changes samples far more than classmates differ.", reasons)
    if variety < _LEAST_PERCENT:
        return Verdict("bad", "The generator ignores its noise, so each sample gets only one classmate.", reasons)
    reasons.append("Whether that helps shows only in `train` with and without --dagan, scored on held-out data.")
    return Verdict("unsure", "The generator makes varied samples.", reasons)


@torch.no_grad()
def _gallery(model: Dagan, samples: Samples) -> Section:
    x = torch.from_numpy(samples.batch(spread_rows(len(samples), _ROWS)))
    with seeded(x.device, 0):
        columns = torch.stack([x, *(model.cpu().generator.generate(x) for _ in range(_DRAWS))], 1).numpy()
    picture = modality_of(samples.spec).picture
    groups = [[Cell(picture(real), "input"), *(Cell(picture(each)) for each in made)] for real, *made in columns]
    return Section("Classmates", "Each group is a real sample, then what the generator makes of it.", groups=groups)
