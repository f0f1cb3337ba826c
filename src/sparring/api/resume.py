"""`resume`: going on with a stopped run of any kind."""

import time
from typing import Any

from torch import nn

from sparring import distributed
from sparring.devices import choose_device
from sparring.reading import Data, Location
from sparring.resolver import load
from sparring.training.jobs import Resumption, reopened
from sparring.training.runs import go_on, reclaimed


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
    with reclaimed(run, chosen_device) as folder:
        model, checkpoint = load(folder.path, encoder), folder.load_checkpoint()
        if checkpoint["closed"]:
            if not distributed.rank():
                folder.publish()
            return model
        job = reopened(folder.read_config(), model, Resumption(data, teacher, chosen_device, folder, checkpoint))
        return go_on(job, checkpoint, started, chosen_device, folder)
