"""`resume`: going on with a stopped run of any kind."""

import time
from typing import Any

from torch import nn

from sparring.devices import choose_device
from sparring.reading import Data, Location, as_path
from sparring.resolver import load
from sparring.storage.run_folder import RunFolder
from sparring.training.jobs import Resumption, reopened
from sparring.training.runs import claimed, go_on


def resume(
    run: Location,
    data: Data | None = None,
    *,
    device: str = "auto",
    encoder: nn.Module | None = None,
    teacher: Any = None,
    started: float | None = None,
) -> Any:
    """Continue a stopped run. Give `data` or `teacher` if it has moved or was in memory, and your own `encoder`."""
    started, chosen_device = started or time.monotonic(), choose_device(device)
    RunFolder(as_path(run)).read_config()  # refuses any other folder before locking it
    with claimed(as_path(run), chosen_device, overwrite=True) as folder:
        assert folder is not None
        model, checkpoint = load(run, encoder), folder.load_checkpoint()
        if checkpoint["closed"]:
            return model
        job = reopened(folder.read_config(), model, Resumption(data, teacher, chosen_device, folder, checkpoint))
        return go_on(job, checkpoint, started, chosen_device, folder)
