"""A run's folder: its resolved config, its metrics log and its last good checkpoint."""

import io
import json
import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import torch

from sparring.errors import SparringError
from sparring.extras import need
from sparring.storage.files import LOCK, check_output, read_json, replacing, write_json
from sparring.storage.migrations import FORMAT, current_checkpoint, current_config

_TENSORBOARD = "tensorboard"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._config = path / "config.json"
        self._metrics = path / "metrics.jsonl"
        self._checkpoint = path / "checkpoint.pt"
        self.report = path / "report.html"
        self.working_weights = path / "teacher.safetensors"
        """Weights that a run needs in order to resume, but does not train. Removed when it ends."""
        self._board: Any = None

    def exists(self) -> bool:
        return self._checkpoint.is_file()

    @contextmanager
    def locked(self, overwrite: bool) -> Iterator[None]:
        """Be the only writer. The system frees the lock however this process ends."""
        is_new = not self.path.exists()
        check_output(self.path, overwrite, folder=True)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout as error:
            raise SparringError(f"Another process is writing {self.path}.") from error
        except OSError as error:
            raise SparringError(f"Could not write {self.path}: {error.strerror}.") from error
        try:
            with held:
                check_output(self.path, overwrite, folder=True)
                yield
        finally:
            # A run that was refused before it began leaves nothing behind.
            if is_new and {entry.name for entry in self.path.iterdir()} <= {LOCK}:
                shutil.rmtree(self.path, ignore_errors=True)

    def clear(self) -> None:
        """Remove an earlier run's files, and nothing else that the folder holds."""
        for path in (self._config, self._checkpoint, self._metrics, self.report, *self._events()):
            path.unlink(missing_ok=True)

    def _events(self) -> Iterator[Path]:
        return (self.path / _TENSORBOARD).glob("events.out.tfevents.*")

    def write_config(self, config: dict[str, Any]) -> None:
        write_json(self._config, {"format": FORMAT, **config})

    def read_config(self) -> dict[str, Any]:
        if not self._config.is_file():
            raise SparringError(f"{self.path} is not a run folder: it has no {self._config.name}.")
        return current_config(read_json(self._config, FORMAT))

    def log(self, metrics: dict[str, float]) -> None:
        with self._metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(metrics) + "\n")
        if self._board:
            for name in metrics.keys() - {"step"}:
                self._board.add_scalar(name, metrics[name], metrics["step"])

    def read_log(self) -> list[dict[str, float]]:
        # A line that a crash cut short has no line end.
        return [json.loads(line) for line in self._metrics.read_text("utf-8").split("\n")[:-1]]

    @contextmanager
    def mirrored_to_tensorboard(self) -> Iterator[None]:
        need("tensorboard", "tensorboard")
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(self.path / _TENSORBOARD) as self._board:
            yield
        self._board = None

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        self._metrics.touch()
        # Serialised first, so that a full disk shows as the OSError that it is.
        buffer = io.BytesIO()
        torch.save({**state, "format": FORMAT, "metrics_bytes": self._metrics.stat().st_size}, buffer)
        with replacing(self._checkpoint) as partial:
            partial.write_bytes(buffer.getbuffer())

    def load_checkpoint(self) -> dict[str, Any]:
        try:
            return current_checkpoint(torch.load(self._checkpoint, map_location="cpu", weights_only=True))
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise SparringError(f"{self._checkpoint} is missing or damaged.") from error

    def rewind_log(self, checkpoint: dict[str, Any]) -> None:
        """Drop what was logged after `checkpoint`, since those steps will be taken again."""
        with self._metrics.open("ab") as file:
            file.truncate(min(checkpoint["metrics_bytes"], file.tell()))
