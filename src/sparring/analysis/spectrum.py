"""How many directions a set of embeddings really uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sparring.analysis.embedding_cache import embeddings_of
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.model import Model

LIVE_SHARE = 1e-4
SPECTRUM_SAMPLES = 1000
_COLLAPSED_RANK = 1.5
_ROWS_AT_A_TIME = 4096


@dataclass(frozen=True)
class Spectrum:
    values: np.ndarray
    """The singular values of the covariance, largest first."""
    samples: int

    @property
    def live(self) -> int:
        """How many are over a ten-thousandth of the largest: directions with at least 1% of the widest spread."""
        return int((self.values > LIVE_SHARE * self.values[0]).sum())

    @property
    def effective_rank(self) -> float:
        """The exponential of the entropy of the spreads (Roy and Vetterli, 2007), or 0 if all rows are the same."""
        spreads = np.sqrt(self.values[self.values > 0])
        shares = spreads / spreads.sum()
        return float(np.exp(-(shares * np.log(shares)).sum())) if len(shares) else 0.0

    @property
    def collapsed(self) -> bool:
        """Whether enough samples differ along one direction at most."""
        return self.samples >= 8 and self.effective_rank < _COLLAPSED_RANK

    def to_json(self) -> dict[str, Any]:
        figures = {"live": self.live, "effective_rank": round(self.effective_rank, 2)}
        return {"width": len(self.values), **figures, "samples": self.samples}


def spectrum(embeddings: Any) -> Spectrum:
    """The spectrum of an array or tensor with a row for each sample."""
    rows = (
        embeddings.detach().cpu().double().numpy() if isinstance(embeddings, torch.Tensor) else np.asarray(embeddings)
    )
    if rows.ndim < 2 or not rows.size or not np.isfinite(mean := rows.reshape(len(rows), -1).mean(0, np.float64)).all():
        raise SparringError("A spectrum needs finite embeddings, with a row for each sample.")
    rows = rows.reshape(len(rows), -1)
    if len(rows) <= rows.shape[1]:
        centred = torch.from_numpy(rows - mean)
        products = centred @ centred.T  # the smaller matrix with the same values
    else:
        products = torch.zeros(len(mean), len(mean), dtype=torch.float64)
        for start in range(0, len(rows), _ROWS_AT_A_TIME):
            part = torch.from_numpy(rows[start : start + _ROWS_AT_A_TIME] - mean)
            products += part.T @ part
    values = torch.linalg.eigvalsh(products / len(rows)).flip(0).numpy()
    # What is left below is the rounding of the solver, or of float32 embeddings.
    values = values * (values > max(1e-14 * values[0], 1e-14 * (mean @ mean)))
    return Spectrum(np.pad(np.abs(values), (0, len(mean) - len(values))), len(rows))


def spectra_of(
    model: Model, samples: Samples, device: torch.device, items: np.ndarray, embeddings: np.ndarray | None = None
) -> dict[str, Spectrum]:
    """Of the `embeddings` of `items`, as `backbone`, and of the projection `head`'s outputs if there is one."""
    spectra = {"backbone": spectrum(embeddings_of(model, samples, device, items) if embeddings is None else embeddings)}
    if len(model.head):
        with evaluating(model, device):
            spectra["head"] = spectrum(outputs_of(model.project, samples, device, items, thread_safe=model.thread_safe))
    return spectra
