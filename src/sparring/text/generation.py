"""Using a model that writes: `sample`, `reconstruct`, `interpolate` and `edit`."""

from typing import Any

import numpy as np
import torch

from sparring.devices import choose_device, seeded
from sparring.embedding import embed
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.reading import Data
from sparring.resolver import ModelLike, load
from sparring.text.models import Autoencoder, TextGan

_AT_A_TIME, _MOST_WRITTEN = 256, 1_000_000


def _opened(model: ModelLike, *kinds: type) -> Any:
    opened = model if isinstance(model, torch.nn.Module) else load(model)
    if not isinstance(opened, kinds):
        raise SparringError(f"This needs a run of `text autoencoder`{' or `text gan`' * (TextGan in kinds)}.")
    return opened


def _check_count(count: int, fewest: int) -> None:
    if not fewest <= count <= _MOST_WRITTEN:
        raise SparringError(f"--count must be from {fewest} to {_MOST_WRITTEN:,}, not {count}.")


def _decoded(model: Autoencoder, codes: np.ndarray, options: dict[str, Any]) -> list[str]:
    device = choose_device(options.get("device", "auto"))
    with evaluating(model, device):
        parts = torch.from_numpy(np.asarray(codes, np.float32)).split(_AT_A_TIME)
        return [text for part in parts for text in model.decode(part.to(device))]


def sample(model: ModelLike, count: int = 10, *, seed: int = 0) -> list[str]:
    """New texts from an autoencoder's prior, or from a GAN."""
    opened, cpu = _opened(model, Autoencoder, TextGan), torch.device("cpu")
    _check_count(count, 1)
    with evaluating(opened, cpu), seeded(cpu, abs(seed)):
        return [text for start in range(0, count, _AT_A_TIME) for text in opened.sample(min(_AT_A_TIME, count - start))]


def reconstruct(model: ModelLike, data: Data, **options: Any) -> list[str]:
    """Each text of `data`, as the autoencoder rebuilds it from its embedding. `options` are those of `embed`."""
    opened = _opened(model, Autoencoder)
    return _decoded(opened, embed(opened, data, **options), options)


def interpolate(model: ModelLike, first: str, last: str, count: int = 7, **options: Any) -> list[str]:
    """The texts at `count` even steps on the line between two texts' embeddings."""
    opened = _opened(model, Autoencoder)
    _check_count(count, 2)
    return _decoded(opened, np.linspace(*embed(opened, [first, last], **options), count), options)  # type: ignore[call-overload]


def edit(
    model: ModelLike, data: Data, *, away: Data, towards: Data, strength: float = 1.5, **options: Any
) -> list[str]:
    """Each text of `data`, moved by `strength` times what separates the examples `towards` from those `away`."""
    opened = _opened(model, Autoencoder)
    if not np.isfinite(strength):
        raise SparringError("--strength must be a number.")
    codes, start, goal = (embed(opened, each, **options) for each in (data, away, towards))
    return _decoded(opened, codes + strength * (goal.mean(0) - start.mean(0)), options)
