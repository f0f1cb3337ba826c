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
from sparring.storage.files import move_over, read_json, replacing, write_json
from sparring.storage.guards import CONFIG, DESCRIPTION, LOCK, STAGING, check_folder
from sparring.storage.migrations import FORMAT, current_checkpoint, current_config

_TENSORBOARD, _MOVING = "tensorboard", ".finished"


class _Member:
    """A file of the folder, wherever the folder is now."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, folder: RunFolder, _: type) -> Path:
        return folder.path / self.name


class RunFolder:
    """`home` is the folder that the user named, if the run is staged within it."""

    _config, _metrics, _checkpoint = _Member(CONFIG), _Member("metrics.jsonl"), _Member("checkpoint.pt")
    report = _Member("report.html")
    working_weights = _Member("teacher.safetensors")
    """Weights that a run needs in order to resume, but does not train. Removed when it ends."""

    def __init__(self, path: Path, home: Path | None = None) -> None:
        self.path, self.home = path, home or path
        self._board: Any = None

    def exists(self) -> bool:
        return self._checkpoint.is_file()

    def require_run(self) -> None:
        if not (self.path / _MOVING).exists():
            self.latest().read_config()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock however this process ends."""
        is_new = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout as error:
            raise SparringError(f"Another process is writing {self.path}.") from error
        except OSError as error:
            raise SparringError(f"Could not write {self.path}: {error.strerror}.") from error
        try:
            with held:
                try:
                    self._finish_moving()
                    yield
                finally:
                    if not self.staged()._config.exists():
                        shutil.rmtree(self.path / STAGING, ignore_errors=True)
        finally:
            # A run that was refused before it began leaves nothing behind.
            if is_new and {entry.name for entry in self.path.iterdir()} <= {LOCK}:
                shutil.rmtree(self.path, ignore_errors=True)

    def staged(self) -> RunFolder:
        """Where a run is written until it can resume or, if it replaces a model, until it is finished."""
        return RunFolder(self.path / STAGING, self.path)

    def latest(self) -> RunFolder:
        """The run to go on with."""
        return self.staged() if self.staged()._config.exists() else self

    def begin_anew(self) -> RunFolder:
        shutil.rmtree(self.path / STAGING, ignore_errors=True)
        return self.staged()

    def holds_model(self) -> bool:
        return (self.path / DESCRIPTION).exists()

    def publish(self) -> None:
        """Move a staged run into its place, and go on there."""
        if self.path != self.home:
            self.path, staged = self.home, self.path
            for path in (self.report, *self._events()):
                path.unlink(missing_ok=True)
            move_over(staged, self.path / _MOVING)
            self._finish_moving()

    def _finish_moving(self) -> None:
        moving = self.path / _MOVING
        for path in [path for path in moving.rglob("*") if path.is_file()]:
            (place := self.path / path.relative_to(moving)).parent.mkdir(exist_ok=True)
            move_over(path, place)
        shutil.rmtree(moving, ignore_errors=True)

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


def check_classifier_folder(path: Path, overwrite: bool, *inputs: Any) -> None:
    check_folder(path, overwrite, *inputs)
    if RunFolder(path).exists():
        raise SparringError(f"{path} holds a run, which a classifier would spoil. Choose another --out.")
