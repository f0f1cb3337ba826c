"""Image files, without the masks that lie among them."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from sparring.data.draws import some_of
from sparring.data.formats import File
from sparring.data.images.decoding import decode
from sparring.data.images.store import SURVEYED, Job, read_images, surveyed_spec
from sparring.data.parallel import survey
from sparring.data.request import Decoded, Request
from sparring.errors import SparringError

MASK_WORDS = "masks?|ground[ _-]?truths?|gt|seg|segmentations?|annotations?|labels?|trimaps?"
MASK_FOLDER = re.compile(rf"(?:^|/)(?:[^/]*[ _-])?(?:{MASK_WORDS})(?:[ _-][^/]*|class|object)?(?=/)", re.IGNORECASE)
MASK_ENDING = re.compile(rf"[ ._-](?:{MASK_WORDS})(?:[ _-]?\d+)?$", re.IGNORECASE)


def read(request: Request) -> Decoded:
    masks = _masks(request.files)
    if masks:
        request.report.note("Passed over the masks of other images", *sorted(file.name for file in masks))
    files = [file for file in request.files if file not in masks]
    jobs: list[Job] = [(file.name, file.location) for file in files]
    names = [file.name for file in files]
    spec = surveyed_spec(request, lambda: some_of(jobs, SURVEYED))
    return read_images(request, spec, jobs, pd.DataFrame({"id": names, "file": names}), lambda row: jobs[row][1])


def _masks(files: list[File]) -> set[File]:
    """Files that are called masks, are named after other images, and are flat where those are not.

    The name alone is not enough: `mask` is a class beside `no_mask`.
    """
    if not re.search(MASK_WORDS, "\n".join(file.name for file in files).lower()):
        return set()
    suspects, others = defaultdict(list), {}
    for file in files:
        if found := MASK_FOLDER.search(file.name) or MASK_ENDING.search(file.stem):
            suspects[found[0].strip("/")].append(file)
        else:
            others[file.stem] = file
    masks: set[File] = set()
    for group in suspects.values():
        pairs = [(file, others[stem]) for file in group if (stem := MASK_ENDING.sub("", file.stem)) in others]
        if len(pairs) > len(group) / 2:
            own, pictured = (_detail(list(side)) for side in zip(*some_of(pairs, 8), strict=True))
            if own < 0.1 and (own < pictured / 2 or not pictured):
                masks.update(group)
    return masks


def _detail(files: list[File]) -> float:
    """The usual share of pixels that differ from their neighbour."""

    def share(location: str) -> float:
        pixels = decode(location, 256).pixels
        return float((pixels[1:] != pixels[:-1]).any(axis=2).mean()) if len(pixels) > 1 else 0.0

    try:
        return float(np.median(survey(((file.name, file.location) for file in files), share)))
    except SparringError:
        return 1.0
