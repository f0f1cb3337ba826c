"""Learned, generic and hand-made views. Each is a module that changes a batch, with its own draw for each sample."""

from sparring.views.expert import BandStop, Blur, ColourJitter, Floor, Grey, PCAColour, Sobel
from sparring.views.generic import Channels, Crop
from sparring.views.geometry import Flip, Resize, Rotation
from sparring.views.levels import LevelViewmaker
from sparring.views.mixing import CutMix, Mixup
from sparring.views.noise import Noise, RelativeNoise
from sparring.views.occlusion import Cutout, Mask, RandomErasing
from sparring.views.viewmaker import Viewmaker

__all__ = [
    "BandStop",
    "Blur",
    "Channels",
    "ColourJitter",
    "Crop",
    "CutMix",
    "Cutout",
    "Flip",
    "Floor",
    "Grey",
    "LevelViewmaker",
    "Mask",
    "Mixup",
    "Noise",
    "PCAColour",
    "RandomErasing",
    "RelativeNoise",
    "Resize",
    "Rotation",
    "Sobel",
    "Viewmaker",
]
