"""The hand-made views that `--augment` adds to a recipe's own."""

from sparring.errors import SparringError
from sparring.modalities.modality import STANDARDISE, Modality
from sparring.views.mixing import CutMix, Mixup
from sparring.views.pipeline import Stage

MIXINGS = {"mixup": Mixup, "cutmix": CutMix}


def augmented(
    stages: list[Stage], names: tuple[str, ...], modality: Modality, mixes_labels: bool = False
) -> list[Stage]:
    early, late = modality.raw_views(), modality.standardised_views()
    known = [*early, *late, *(MIXINGS if mixes_labels else ())]
    if unknown := [name for name in names if name not in known]:
        cause = "mixes labels, so only `train` takes it" if unknown[0] in MIXINGS else "is not a view of this data"
        raise SparringError(f"--augment {unknown[0]} {cause}. Choose from: {', '.join(known)}.")
    after = stages.index(STANDARDISE) + 1
    first, later = ([chosen[name] for name in names if name in chosen] for chosen in (early, late))
    return [*first, *stages[:after], *later, *stages[after:]]
