"""Answers by a vote among the nearest labelled samples."""

import numpy as np
import torch
from torch.nn import functional as F


def neighbours_average(features: np.ndarray, wanted: np.ndarray, queries: np.ndarray, strata: int) -> np.ndarray:
    """The mean of `wanted` over the k nearest by the cosine of centred features; k is 20, or less for few labels."""
    centre, count = features.mean(0), int(np.clip(len(wanted) // (3 * strata), 1, 20))
    known, asking = (F.normalize(torch.from_numpy(each - centre)) for each in (features, queries))
    cosines, nearest = (asking @ known.T).topk(count)  # several times as fast as scikit-learn's search
    weights = F.normalize((2 - 2 * cosines).clamp(min=1e-12).rsqrt(), p=1).numpy()
    return np.asarray(np.einsum("qk,qkc->qc", weights, wanted[nearest.numpy()]))
