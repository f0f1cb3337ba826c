"""The hand-made views that `--augment` adds to a recipe's own."""

from sparring.data import InputSpec
from sparring.errors import SparringError
from sparring.views.mixing import CutMix, Mixup
from sparring.views.pipeline import Stage, stage

MIXINGS = {"mixup": Mixup, "cutmix": CutMix}
# These work on pixels in [0, 1], and the others on standardised values.
_ON_PIXELS = {
    "resize": stage("resize"),
    "flip": stage("flip"),
    "rotation": stage("rotation"),
    "colour": stage("colour_jitter"),
    "pca-colour": stage("pca_colour"),
    "grey": stage("grey"),
    "blur": stage("blur"),
    "sobel": stage("sobel"),
    **{f"erase-{fill}": stage("erasing", fill=fill) for fill in ("black", "white", "random")},
}


def _on_standardised(spec: InputSpec) -> dict[str, Stage]:
    stages = {
        "crop": stage("crop", sides=(0.6, 1.0), time_only=spec.kind != "image"),
        "noise": stage("noise", budget=0.25, norm="l2"),
        "cutout": stage("cutout"),
    }
    if spec.kind != "image":
        stages["time-mask"] = stage("mask", widest=0.2)
        stages["frequency-mask"] = stage("mask", widest=0.2, axis=-2) if len(spec.shape) == 3 else stage("band_stop")
        stages["jitter"] = stage("noise", budget=0.1, norm="l2")
        stages["scaling"] = stage("channels", gain=0.2)
    return stages


def named_views(spec: InputSpec, *names: str) -> list[Stage]:
    return [_on_standardised(spec)[name] for name in names]


def augmented(stages: list[Stage], names: tuple[str, ...], spec: InputSpec, supervised: bool) -> list[Stage]:
    early, late = _ON_PIXELS if spec.kind == "image" else {}, _on_standardised(spec)
    known = [*early, *late, *(MIXINGS if supervised else ())]
    if unknown := [name for name in names if name not in known]:
        cause = "mixes labels, so only `train` takes it" if unknown[0] in MIXINGS else "is not a view of this data"
        raise SparringError(f"--augment {unknown[0]} {cause}. Choose from: {', '.join(known)}.")
    after = stages.index(stage("standardise")) + 1
    first, later = ([chosen[name] for name in names if name in chosen] for chosen in (early, late))
    return [*first, *stages[:after], *later, *stages[after:]]
