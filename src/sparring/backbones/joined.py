"""The encoder that `pretrain` makes: the small one, with fixed features beside its learned maps."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.fixed import Amplitude, BandLevels, Fixed, Kernels, Shapelets, Spectrum
from sparring.backbones.landmarks import Landmarks
from sparring.backbones.layout import as_planes, cell_means
from sparring.backbones.quieting import Quieting
from sparring.backbones.small import SmallEncoder
from sparring.backbones.stems import SpectrogramStem, tamed

_FIXED: dict[str, Callable[..., Fixed]] = {
    "kernels": Kernels,
    "shapelets": Shapelets,
    "spectrum": Spectrum,
    "amplitude": Amplitude,
    "bands": BandLevels,
}


def _series(x: Tensor) -> Tensor:
    """By the stem's own first steps, which an exported graph then takes only once."""
    return tamed(as_planes(x.flatten(1, -2))).squeeze(2)


def _unit(part: Tensor) -> Tensor:
    """A map's overall strength mostly reflects contrast or loudness, which other parts keep."""
    return F.layer_norm(part, [int(part.shape[1])], eps=1e-4)


def _stretches(planes: Tensor, count: int, weights: Tensor) -> Tensor:
    """Means over `count` overlapping stretches of time, which runs only as fast as `weights` (n, 1, time) are high."""
    shares = weights / weights.sum(2, keepdim=True)
    clock = shares.cumsum(2) - shares / 2
    centres = torch.linspace(0, 1, count, dtype=planes.dtype, device=planes.device)[:, None]
    windows = shares * (1 - (count - 1) * (clock - centres).abs()).relu()
    return (windows @ planes.flatten(2).transpose(1, 2)).flatten(1)


class JoinedEncoder(SmallEncoder):
    """Its embedding joins the hidden layer, pooled maps and fixed features, takes them through `Quieting`, and may
    add `Landmarks`.

    Args:
        pooled: For each part that pools learned maps, its name, the maps' indices (0 is the stem's) and how:
            `mean`, `peak`, `log` of the mean, the means of a 2 by 2 `grid`, or of `stretches` of time.
        fixed: For each fixed part, its name and arguments.
        nuisances: How many directions `Quieting` shrinks.
        stretches: How many stretches of time.
        landmarks: How many, if any.
        unit_length: Give the quieted features one overall strength.
        small: The arguments of `SmallEncoder`.
    """

    def __init__(
        self,
        pooled: list[list[Any]],
        fixed: list[list[Any]],
        nuisances: int,
        stretches: int = 0,
        landmarks: int = 0,
        unit_length: bool = False,
        **small: Any,
    ) -> None:
        super().__init__(readouts=[], **small)
        self.pooled, self.stretches, self.unit_length = pooled, stretches, unit_length
        self.fixed = nn.ModuleDict({name: _FIXED[name](**arguments) for name, arguments in fixed})
        cells = {"grid": 4, "stretches": stretches}
        self._parts = {
            "learned": self.width,
            **{name: cells.get(how, 1) * sum(self.map_widths[index] for index in maps) for name, maps, how in pooled},
            **{name: part.width for name, part in self._fixed_parts().items()},
        }
        self.quieting = Quieting(list(self._parts.values()), nuisances)
        self.landmarks = Landmarks(sum(self._parts.values()), landmarks) if landmarks else None
        self._parts |= {"landmarks": landmarks} if landmarks else {}
        self.embedding_width = sum(self._parts.values())

    @property
    def parts(self) -> dict[str, int]:
        return self._parts

    def _fixed_parts(self) -> dict[str, Fixed]:
        return {name: part for name, part in self.fixed.items() if isinstance(part, Fixed)}

    def _pool(self, planes: Tensor, how: str, x: Tensor) -> Tensor:
        match how:
            case "log":
                return (planes.mean((2, 3)) + 0.01).log()
            case "peak":
                return _unit(planes.amax((2, 3)))
            case "grid":
                return _unit(cell_means(planes, 2, 2))
            case "stretches" if isinstance(self.stem, SpectrogramStem):
                return _unit(_stretches(planes, self.stretches, self.stem.salience(x, planes.shape[3])))
            case "stretches":
                evenly = torch.ones(1, 1, int(planes.shape[3]), dtype=planes.dtype, device=planes.device)
                return _unit(_stretches(planes, self.stretches, evenly))
        return _unit(planes.mean((2, 3)))

    def features(self, x: Tensor) -> Tensor:
        """The embedding before `Quieting`."""
        maps = self._maps(x)
        parts = [_unit(self._pooled_hidden(x, maps[-1]))]
        parts += [self._pool(maps[index], how, x) for _, indices, how in self.pooled for index in indices]
        series = _series(x) if self.fixed else x
        return torch.cat([*parts, *(part(series) for part in self.fixed.values())], 1)

    def _quieted(self, features: Tensor) -> Tensor:
        return _unit(self.quieting(features)) if self.unit_length else self.quieting(features)

    def embed(self, x: Tensor) -> Tensor:
        quieted = self._quieted(self.features(x))
        return quieted if self.landmarks is None else torch.cat([quieted, self.landmarks(quieted)], 1)

    def fit_landmarks(self, features: Tensor) -> None:
        """After `quieting` is fitted."""
        if self.landmarks is not None:
            self.landmarks.fit(self._quieted(features))

    @torch.no_grad()
    def initialise(self, x: Tensor) -> None:
        super().initialise(x)
        for part in self._fixed_parts().values():
            part.initialise(_series(x))
        training = self.training
        self.quieting.fit_scale(features := torch.cat([self.eval().features(some) for some in x.split(32)]))
        self.fit_landmarks(features)
        self.train(training)
