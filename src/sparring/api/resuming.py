"""`resume`: going on with a stopped run of any kind."""

import time
from importlib import import_module
from typing import Any

from torch import nn

from sparring.api.models import load
from sparring.api.reading import Data, Location, as_path
from sparring.api.runs import Given, Job, claimed, go_on
from sparring.storage.run_folder import RunFolder
from sparring.training.devices import choose_device

# Each module has `reopen(config, model, given) -> Job`.
_MODULES = {
    "pretrain": "training",
    "train": "training",
    "distill": "distilling",
    "distill text": "text_distilling",
    "autoencoder": "text.autoencoding",
    "text gan": "text.generating",
    "lewis": "text.playing",
    "translation": "text.playing",
    "own game": "text.playing",
}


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
        job = reopened(model, Given(data, teacher, chosen_device, folder, checkpoint))
        return go_on(job, checkpoint, started, chosen_device, folder)


def reopened(model: Any, given: Given) -> Job[Any]:
    config = given.folder.read_config()
    return import_module(f"sparring.api.{_MODULES[config['job']]}").reopen(config, model, given)
