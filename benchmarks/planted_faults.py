"""How many planted copies and blank samples `audit` finds, and what else it calls a copy.

    python -m benchmarks.planted_faults DATA MODELS WORK

MODELS holds a pretrained model for each set, under its name.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageEnhance, ImageOps

import sparring

FILES, COPIES_OF_A_KIND = 800, 10


def _cropped(image: Image.Image, draw: np.random.Generator) -> Image.Image:
    size = np.array(image.size) * draw.uniform(0.7, 0.95)
    corner = (image.size - size) * draw.random(2)
    return image.crop((*corner.round(), *(corner + size).round()))


def _brightened(image: Image.Image, draw: np.random.Generator) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(draw.uniform(1.15, 1.5))


PICTURE_CHANGES: dict[str, Callable] = {
    "cropped": _cropped,
    "brightened": _brightened,
    "both": lambda image, draw: _brightened(_cropped(image, draw), draw),
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "halved": lambda image, _: image.reduce(2),
}
SOUND_CHANGES: dict[str, Callable] = {
    "quieter": lambda wave, draw: wave * draw.uniform(0.3, 0.8),
    "trimmed": lambda wave, draw: wave[int(len(wave) * draw.uniform(0.03, 0.15)) :],
}


def plant(source: Path, folder: Path) -> dict[str, list[str]]:
    """Fill `folder`, and return the names of the copies of each kind."""
    draw = np.random.default_rng(0)
    files = sorted(source.glob("*/*"))
    files = [files[index] for index in draw.permutation(len(files))[:FILES]]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for index, file in enumerate(files):
        shutil.copy(file, folder / f"{index}{file.suffix}")
    is_sound = files[0].suffix in (".ogg", ".wav")
    originals, planted = iter(files), {}
    for kind, change in (SOUND_CHANGES if is_sound else PICTURE_CHANGES).items():
        planted[kind] = [f"{kind}{index}{'.wav' if is_sound else '.jpg'}" for index in range(COPIES_OF_A_KIND)]
        for name, file in zip(planted[kind], originals, strict=False):
            if is_sound:
                wave, rate = soundfile.read(file)
                soundfile.write(folder / name, change(wave, draw), rate)
            else:
                change(Image.open(file).convert("RGB"), draw).save(folder / name, quality=90)
    if is_sound:
        soundfile.write(folder / "blank.wav", 0 * wave, rate)
    else:
        Image.new("RGB", (64, 64)).save(folder / "blank.png")
    return planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "models", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sets", nargs="+", default=["eurosat", "flowers", "speech", "esc10"])
    given = parser.parse_args()
    for name in given.sets:
        planted = plant(given.data / name / "train", given.work / name)
        found = sparring.audit(given.models / name, given.work / name)
        copies, outliers = (found[found["finding"] == kind] for kind in ("duplicate", "outlier"))
        counts = ", ".join(f"{kind} {copies['id'].isin(names).sum()}" for kind, names in planted.items())
        others = (~copies["id"].isin([each for names in planted.values() for each in names])).sum()
        blank = outliers["rank"][outliers["id"].str.startswith("blank")].tolist()
        print(f"{name}: of {COPIES_OF_A_KIND} each, {counts}; {others} other copies; the blank's rank {blank}")


if __name__ == "__main__":
    main()
