"""One or more quantities for each sample, each with an interval."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.data import Samples
from sparring.data.notes import some
from sparring.errors import SparringError
from sparring.runtime.decoding import Columns
from sparring.tasks.choices import percent
from sparring.tasks.labels import name_indices, require_labels
from sparring.tasks.linear import LinearProblem, evidence
from sparring.tasks.task import Check, Figures, Table, Task

COVERAGE = 0.9
"""The share of true values that an interval is meant to hold."""

_LABELS_FOR_WEIGHING = 600
# An end of the labels' range is a limit, such as zero or a cap, if this share of them lies exactly on it.
_SHARE_AT_A_LIMIT = 0.05
_ERRORS_IN_A_BAND, _MOST_BANDS = 100, 8
_MOST_PLOTTED = 6


class _InUnits(nn.Linear):
    """It learns values of about mean 0 and deviation 1, and gives them in the labels' units."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int, centre: np.ndarray, spread: np.ndarray) -> None:
        super().__init__(width, len(centre))
        self.register_buffer("centre", torch.tensor(centre), persistent=False)
        self.register_buffer("spread", torch.tensor(spread), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).float() * self.spread + self.centre


class Number(Task):
    kind, predicts, output_name, readout = "number", True, "values", "measured"
    gives = "the quantities {names}"
    score_name, score_title, higher_is_better = "rmse", "RMSE", False

    @classmethod
    def of(cls, samples: Samples) -> Self:
        require_labels(samples.table()["label"])
        quantities = samples.quantities().dropna()
        if (quantities.nunique() < 2).any():
            raise SparringError(f"The labels of '{quantities.nunique().idxmin()}' need at least two different values.")
        limits = [
            [
                float(end) if (values == end).mean() >= _SHARE_AT_A_LIMIT and (values == end).sum() > 4 else None
                for end in (values.min(), values.max())
            ]
            for _, values in quantities.items()
        ]
        facts = {"centres": quantities.mean().tolist(), "spreads": quantities.std(ddof=0).tolist(), "limits": limits}
        return cls(list(map(str, quantities)), facts)

    @property
    def _centres(self) -> np.ndarray:
        return np.array(self.facts.get("centres", [0] * len(self.names)), np.float32)

    @property
    def _spreads(self) -> np.ndarray:
        return np.array(self.facts.get("spreads", [1] * len(self.names)), np.float32)

    @property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array(self.facts.get("limits", [[None, None]] * len(self.names)), np.float32).T
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    def targets(self, samples: Samples, required: bool = False, option: str = "--labels") -> np.ndarray:
        labels = samples.table()["label"]
        if required:
            require_labels(labels, option)
        if labels.isna().all():
            return np.full((len(labels), len(self.names)), np.nan, np.float32)
        quantities = samples.quantities()
        order = name_indices(self.names, list(quantities))
        if (order < 0).all() and len(order) == quantities.shape[1]:
            order = np.arange(len(order))
        if (order < 0).any():
            raise SparringError(
                f"The model gives {some(self.names, 10)}, and needs a label for each: --label-column a,b."
            )
        return quantities.to_numpy(np.float32)[:, order]

    def head(self, width: int) -> nn.Linear:
        return _InUnits(width, self._centres, self._spreads)

    def loss(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        spreads = outputs.new_tensor(self._spreads)
        return F.mse_loss(outputs / spreads, wanted / spreads)

    def fit(self, features: np.ndarray, targets: np.ndarray, parts: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        problem, parts = LinearProblem.of(features), parts or [features.shape[1]]
        wanted = (targets.astype(np.float32) - self._centres) / self._spreads
        at_low, at_high = (targets == limit for limit in self._limits)

        def misfit(outputs: np.ndarray) -> tuple[float, np.ndarray]:
            errors = outputs - wanted
            errors[(at_low & (errors < 0)) | (at_high & (errors > 0))] = 0  # decoding brings these back to the limit
            return float(np.square(errors).sum(dtype=np.float64)) / 2, errors

        variances, noise = evidence(problem.x, wanted, parts, _LABELS_FOR_WEIGHING)
        usual = np.average(variances, weights=parts)
        problem.weigh(parts, variances / usual)
        repeats = max(len(targets) / _LABELS_FOR_WEIGHING, 1)
        return problem.solve(misfit, len(self.names), float(noise / usual * repeats**0.5), 1.0)

    def outputs(self, features: np.ndarray, weight: Tensor, bias: Tensor) -> np.ndarray:
        return super().outputs(features, weight, bias) * self._spreads + self._centres

    def calibration(self, outputs: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
        errors = np.abs(outputs.clip(*self._limits) - targets)
        return {"intervals": [_reaches(*each) for each in zip(outputs.T, errors.T, strict=True)]}

    def merits(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.square(outputs.clip(*self._limits).astype(np.float64) - targets).mean(1)

    def score_of(self, merit: float) -> float:
        return _rounded(math.sqrt(max(merit, 0)))

    def shown(self, score: float) -> str:
        return f"{score:.4g}"

    def scores(self, columns: Columns, samples: Samples, items: np.ndarray) -> Figures:
        each = {}
        for name, truth in zip(self.names, self.targets(samples)[items].T.astype(np.float64), strict=True):
            value, low, high = (columns.get(f"{part}_{name}", columns[part]) for part in ("value", "low", "high"))
            errors, bounded = value - truth, not np.isnan(low).any()
            each[name] = {
                "rmse": _rounded(np.sqrt(np.square(errors).mean())),
                "mae": _rounded(np.abs(errors).mean()),
                "r2": _rounded(1 - np.square(errors).mean() / truth.var()) if truth.var() else None,
                "coverage": percent(((low <= truth) & (truth <= high)).mean()) if bounded else None,
                "interval_width": _rounded((high - low).mean()) if bounded else None,
            }
        coverages: list[Any] = [own["coverage"] for own in each.values()]
        return {"coverage": None if None in coverages else round(float(np.mean(coverages)), 2), "per_quantity": each}

    @staticmethod
    def summary(scores: Figures) -> list[str]:
        if scores["coverage"] is None:
            return []
        return [f"The {COVERAGE:.0%} intervals held {scores['coverage']:.1f}% of the true values."]

    @staticmethod
    def tables(scores: Figures) -> list[Table]:
        rows = [
            (name, *("-" if value is None else f"{value:.4g}" for value in own.values()))
            for name, own in scores["per_quantity"].items()
        ]
        return [[("Quantity", "RMSE", "mean error", "R2", "coverage", "interval's width"), *rows]]

    def checks(self, columns: Columns, targets: np.ndarray, outputs: np.ndarray) -> list[Check]:
        each = zip(self.names[:_MOST_PLOTTED], targets.T, outputs.clip(*self._limits).T, strict=False)
        return [Check(name, ("true", "predicted"), truth, values) for name, truth, values in each]

    def on_own_scale(self, outputs: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """By their spread, which may be small beside their size."""
        return (outputs - reference.mean(0)) / (reference.std(0) + 1e-3 * np.abs(reference).mean(0) + 1e-9)

    def imitation_loss(self, guess: Tensor, answer: Tensor, temperature: float, relative: bool) -> Tensor:
        return self.loss(guess, answer)

    def agreement(self, guess: Tensor, answer: Tensor) -> Tensor:
        """The share of the teacher's variance that the student explains."""
        return (1 - (guess - answer).square().mean(0) / (answer.var(0, correction=0) + 1e-12)).clamp(min=0).mean()


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _reaches(values: np.ndarray, errors: np.ndarray) -> list[list[float]]:
    """Some values, and how far an interval reaches around each. It is a conformal one, wider where errors are."""
    count = int(np.clip(len(values) // _ERRORS_IN_A_BAND, 1, _MOST_BANDS))
    bands = np.array_split(np.argsort(values), count)
    knots = np.array([values[band].mean() for band in bands])
    reaches = [np.quantile(errors[band], COVERAGE) for band in bands]
    sizes = np.array(reaches) + 0.1 * errors.mean() + 1e-12
    rank = min(math.ceil((len(errors) + 1) * COVERAGE), len(errors))
    return [knots.tolist(), (sizes * np.sort(errors / np.interp(values, knots, sizes))[rank - 1]).tolist()]
