"""Image files."""

import pandas as pd

from sparring.data.draws import some_of
from sparring.data.images.store import SURVEYED, Job, read_images, surveyed_spec
from sparring.data.request import Decoded, Request


def read(request: Request) -> Decoded:
    jobs: list[Job] = [(file.name, file.location) for file in request.files]
    names = [file.name for file in request.files]
    spec = surveyed_spec(request, lambda: some_of(jobs, SURVEYED))
    return read_images(request, spec, jobs, pd.DataFrame({"id": names, "file": names}))
