"""Builds a chain of views from the description that model files hold."""

from collections.abc import Callable
from typing import Any

from torch import nn

from sparring.views.budget import Budgeted, Steering
from sparring.views.classmates import Classmates
from sparring.views.expert import BandStop, Blur, ColourJitter, Floor, Grey, PCAColour, Sobel
from sparring.views.generic import Bands, Channels, Crop
from sparring.views.geometry import Flip, Resize, Rotation
from sparring.views.levels import LevelViewmaker
from sparring.views.noise import Noise, RelativeNoise
from sparring.views.occlusion import Cutout, Mask, RandomErasing
from sparring.views.tunable import Background, Crops, Drift, Gap, Jitter, Leak, Pitch, Swell, Tone, Warp
from sparring.views.viewmaker import Viewmaker

Stage = dict[str, Any]

VIEWS: dict[str, Callable[..., nn.Module]] = {
    "band_stop": BandStop,
    "blur": Blur,
    "channels": Channels,
    "classmates": Classmates,
    "colour_jitter": ColourJitter,
    "crop": Crop,
    "cutout": Cutout,
    "erasing": RandomErasing,
    "flip": Flip,
    "floor": Floor,
    "grey": Grey,
    "levels": LevelViewmaker,
    "mask": Mask,
    "noise": Noise,
    "pca_colour": PCAColour,
    "relative_noise": RelativeNoise,
    "resize": Resize,
    "rotation": Rotation,
    "sobel": Sobel,
    "viewmaker": Viewmaker,
    **{view.__name__.lower(): view for view in (Background, Crops, Drift, Gap, Jitter, Leak, Pitch, Swell, Tone, Warp)},
}


def stage(name: str, **arguments: Any) -> Stage:
    return {"name": name, **arguments}


def build_views(stages: list[Stage], standardise: nn.Module) -> nn.Sequential:
    """The chain takes a batch as the readers give it; its `standardise` stage says where units change."""

    def build(name: str, steering: dict[str, float] | None = None, **arguments: Any) -> nn.Module:
        if name == "bands":
            return Bands(*build_views(arguments["stages"], standardise))
        view = standardise if name == "standardise" else VIEWS[name](**arguments)
        if steering and isinstance(view, Budgeted):
            view.steering = Steering(**steering)
        return view

    return nn.Sequential(*(build(**each) for each in stages))
