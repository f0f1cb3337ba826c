"""The folder of a saved model: `model.json`, from which it is rebuilt, and `model.safetensors`."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import nn

from sparring.errors import SparringError
from sparring.storage.files import read_json, replacing, write_json
from sparring.storage.guards import DESCRIPTION, WEIGHTS, check_folder
from sparring.storage.migrations import FORMAT


class Saved(nn.Module):
    """A network that can be written as such a folder."""

    def __init__(self) -> None:
        super().__init__()
        self.info: dict[str, Any] = {}
        """How the model was made: steps, seconds, last metrics."""

    def description(self) -> dict[str, Any]:
        """All but the weights. `kind` names the class that reads it."""
        raise NotImplementedError

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        folder = Path(folder).expanduser()
        check_folder(folder, overwrite)
        self.write(folder)

    def write(self, folder: Path) -> None:
        # Copies, since safetensors refuses channels-last and tied tensors.
        weights = {name: tensor.cpu().contiguous().clone() for name, tensor in self.state_dict().items()}
        with replacing(folder / WEIGHTS) as partial:
            partial.write_bytes(safetensors.torch.save(weights, {"crc32": _checksum(weights)}))
            write_json(folder / DESCRIPTION, {"format": FORMAT, **self.description(), "info": self.info})


def _checksum(weights: dict[str, torch.Tensor]) -> str:
    total = 0
    for name in sorted(weights):
        total = zlib.crc32(weights[name].flatten().view(torch.uint8).numpy().data, total)
    return f"{total:08x}"


def _checked_weights(path: Path) -> dict[str, torch.Tensor]:
    with safetensors.safe_open(path, "pt") as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - it is no mapping
        stored = (file.metadata() or {}).get("crc32")
    if stored and stored != _checksum(weights):
        raise ValueError(f"{path.name} does not match its checksum.")
    if weights and not any(tensor.any() for tensor in weights.values() if tensor.is_floating_point()):
        raise ValueError(f"{path.name} holds only zeros.")
    return weights


def open_saved[Network: Saved](folder: Path, build: Callable[[dict[str, Any]], Network]) -> Network:
    """Fill what `build` makes of the folder's description."""
    if not (folder / DESCRIPTION).is_file():
        cause = f"it has no {DESCRIPTION}" if folder.exists() else "it does not exist"
        raise SparringError(f"{folder} is not a model or run folder: {cause}.")
    stored = read_json(folder / DESCRIPTION, FORMAT)
    try:
        model = build(stored)
        model.load_state_dict(_checked_weights(folder / WEIGHTS))
        model.info = stored["info"]
    except (KeyError, TypeError, ValueError, RuntimeError, OSError, safetensors.SafetensorError) as error:
        raise SparringError(f"The model in {folder} is damaged: {str(error)[:200]}") from error
    return model.eval()
