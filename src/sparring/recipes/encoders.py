"""Which encoder a name stands for, given the kind and shape of the data."""

import math
import re
from typing import Any

from sparring.data import InputSpec
from sparring.errors import SparringError

_LARGEST_SIDE_FOR_SMALL_STEM = 64
_LENET_FILTERS = {"lenet5": [6, 16], "lenet5-half": [3, 8]}


def describe_encoder(name: str, spec: InputSpec, mirrored: bool = False) -> dict[str, Any]:
    if name == "small":
        return {"family": "small", **(_small_2d(spec, mirrored) if is_picture(spec) else _small_1d(spec))}
    if resnet := re.fullmatch(r"resnet(18|50)(?:-(small|large))?(?:-w([1-9][0-9]{0,2}))?", name):
        large = resnet[2] == "large" if resnet[2] else max(spec.shape[1:]) > _LARGEST_SIDE_FOR_SMALL_STEM
        return {"family": "resnet", "depth": int(resnet[1]), "large_stem": large, "width": int(resnet[3] or 64)}
    if name in _LENET_FILTERS:
        return {"family": "lenet", "filters": _LENET_FILTERS[name]}
    if wide := re.fullmatch(r"wrn-([0-9]{1,3})-([1-9][0-9]?)", name):
        if int(wide[1]) % 6 != 4 or int(wide[1]) < 10:
            raise SparringError(f"A wide ResNet's depth is 10, 16, 22, 28 and so on, not {wide[1]}.")
        return {"family": "wide_resnet", "depth": int(wide[1]), "width": int(wide[2])}
    if name.startswith("timm:"):
        return {"family": "timm", "name": name.removeprefix("timm:")}
    raise SparringError(
        f"Unknown encoder '{name}'. "
        "Choose small, resnet18, resnet50, lenet5, lenet5-half, wrn-DEPTH-WIDTH or timm:NAME."
    )


def is_picture(spec: InputSpec) -> bool:
    """Whether both axes are positions. A mel spectrogram's bands are better treated as channels."""
    return len(spec.shape) == 3 and spec.kind != "audio"


def crop_share(spec: InputSpec) -> float:
    """The size of a picture's training crops. Small ones are cheap and hard, but a tiny picture has none to spare."""
    return 0.5 if min(spec.shape[1:]) >= 16 else 1.0


def _small_2d(spec: InputSpec, mirrored: bool) -> dict[str, Any]:
    side = math.sqrt(spec.shape[1] * spec.shape[2])
    stride = 1 if side <= 20 else 2 if side <= 80 else 4
    # Larger pictures get more layers, so that the last one sees as much of the picture.
    extra = max(round(math.log2(side / stride / 16)), 0)
    return {
        "channels": spec.shape[0],
        "stem": {"components": 32, "stride": stride},
        "layers": [[64, 3, 2]] * extra + [[96, 3, 2], [192, 3, 2], [384, 1, 1]],
        "hidden": 768,
        "readouts": [[0, 1, 1], [-2, 2, 2], [-1, 1, 1]],
        "window": crop_share(spec),
        "mirrored": mirrored,
    }


def _small_1d(spec: InputSpec) -> dict[str, Any]:
    length = spec.shape[-1]
    if spec.kind == "audio":
        extra = max(round(math.log2(length / 40)), 0)
        return {
            "channels": spec.shape[1],
            "stem": {"least_spread": 0.1},
            "layers": [[128, 3, 1]] + [[128, 3, 2]] * (1 + extra) + [[128, 3, 1]],
            "hidden": 512,
            "readouts": [[1, 1, 1], [-2, 1, 2], [-1, 1, 1]],
        }
    extra = max(round(math.log2(length / 128)), 0)
    # Long series are first pooled by four at a time, so that the last layer sees as much of them.
    layers = [[32, 5, 4]] * (extra // 2) + [[32, 5, 2]] * (1 + extra % 2) + [[64, 5, 2], [128, 5, 1]]
    return {
        "channels": spec.shape[0],
        "stem": {"least_spread": 0.01},
        "layers": layers,
        "hidden": 256,
        "readouts": [[index + 1, 1, 1] for index in range(len(layers))],
    }
