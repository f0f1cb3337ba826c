"""Carrying out a planned job: the loop, joined to its folder."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from sparring import distributed
from sparring.devices import CPU, choose_device, seeded
from sparring.errors import SparringError
from sparring.options import RunOptions
from sparring.reading import Location, as_path
from sparring.reporting.options import ReportOptions
from sparring.reporting.request import ReportRequest
from sparring.storage.guards import check_folder
from sparring.storage.run_folder import RunFolder
from sparring.storage.saved import Saved
from sparring.training.acceleration import Acceleration
from sparring.training.jobs import Job, write_report
from sparring.training.loop import Trainer
from sparring.training.run_clock import Clock

logger = logging.getLogger("sparring")

# Kept back from a timed run for its report. A shorter run than `_SHORTEST_REPORTED` could not spare that.
_REPORT_SECONDS, _SHORTEST_REPORTED = 4.0, 15.0
_KEPT_OPTIONS = ("seed", "precision", "compile", "tensorboard", "no_report", "no_samples")


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a run early, and its folder holds a usable model."""


@contextmanager
def _writing(folder: RunFolder | None, device: torch.device) -> Iterator[None]:
    """Join the other processes, if any; the first locks the run's folder."""
    with distributed.joined(device), folder.locked() if folder and not distributed.rank() else nullcontext():
        yield


@contextmanager
def claimed(out: Location | None, options: RunOptions, *inputs: Any) -> Iterator[tuple[torch.device, RunFolder | None]]:
    """The device and the folder of a new run, which reads `inputs` and whatever `options` name."""
    device, folder = choose_device(options.device), None if out is None else RunFolder(as_path(out))
    inputs = (*inputs, *options.inputs())
    if folder and not distributed.launched():
        check_folder(folder.path, options.overwrite, *inputs)  # so that no lock is left in a stranger's folder
    with _writing(folder, device):
        if folder and not distributed.rank():
            check_folder(folder.path, options.overwrite, *inputs)
            folder = folder.begin_anew()
        yield device, folder


def claimed_alone(
    out: Location | None, options: RunOptions, *inputs: Any
) -> AbstractContextManager[tuple[torch.device, RunFolder | None]]:
    """For methods whose state cannot be shared between processes."""
    if distributed.launched():
        raise SparringError("This runs in one process. Start it without torchrun.")
    return claimed(out, options, *inputs)


@contextmanager
def reclaimed(run: Location, device: torch.device) -> Iterator[RunFolder]:
    folder = RunFolder(as_path(run))
    folder.require_run()  # refuses any other folder before locking it
    with _writing(folder, device):
        yield folder.latest()


def single_process_run[Product: Saved](
    plan: Callable[[torch.device], Job[Product]],
    out: Location | None,
    options: RunOptions,
    started: float,
    *inputs: Any,
) -> Product:
    with claimed_alone(out, options, *inputs) as (device, folder):
        with seeded(CPU, options.seed):
            job = plan(device)
        return start(job, options, started, device, folder)


def start[Product: Saved](
    job: Job[Product], options: RunOptions, started: float, device: torch.device, folder: RunFolder | None
) -> Product:
    seconds = 60 * options.minutes if options.minutes else None
    steps = _steps(options, job)
    config = {
        **job.config,
        **{name: getattr(options, name, "auto") for name in _KEPT_OPTIONS},
        "steps": None if seconds else steps and steps + job.extra_steps,
        "seconds": seconds,
    }
    run = _Run(job, config, started, device, folder)
    if seconds and run.clock.elapsed > seconds / 2:
        logger.warning("Starting up and reading took %.0f s of --minutes.", run.clock.elapsed)
    if seconds and job.figures_seconds > seconds / 4:
        logger.warning("Scoring --test will take about %.0f s of --minutes.", job.figures_seconds)
    run.save()
    if run.folder:
        run.folder.write_config(config)
        if not RunFolder(run.folder.home).holds_model():
            run.folder.publish()
    return run.finish()


def go_on[Product: Saved](
    job: Job[Product], checkpoint: dict[str, Any], started: float, device: torch.device, folder: RunFolder
) -> Product:
    run = _Run(job, folder.read_config(), started, device, folder)
    run.trainer.load_state_dict(checkpoint)
    job.model.info = checkpoint["info"]
    if run.folder:
        run.folder.rewind_log(checkpoint)
    return run.finish()


def _steps(options: RunOptions, job: Job[Any]) -> int:
    if options.epochs is not None:
        return math.ceil(options.epochs * job.batches.per_epoch)
    if options.minutes == 0:
        return 0
    return job.default_steps if options.steps is None else options.steps


class _Run[Product: Saved]:
    """Only the first process writes to `folder`."""

    def __init__(
        self, job: Job[Product], config: dict[str, Any], started: float, device: torch.device, folder: RunFolder | None
    ) -> None:
        self.job, self.config = job, config
        self.folder = None if distributed.rank() else folder
        self.reported = bool(folder) and not config["no_report"]
        self.reported &= (config["seconds"] or math.inf) >= _SHORTEST_REPORTED
        kept_back = job.concluding_seconds + job.figures_seconds + _REPORT_SECONDS * self.reported
        self.clock = Clock(config["steps"], config["seconds"], started, kept_back)
        with seeded(CPU, job.batches.seed, 0, 1):
            method = job.build_method()
        acceleration = Acceleration.chosen(
            config["precision"], config["compile"], device, self.clock, method.gains_from_cpu_bfloat16
        )
        self.trainer = Trainer(method, job.batches, self.clock, device, acceleration)

    def save(self, with_figures: bool = False) -> None:
        trainer, clock, model = self.trainer, self.clock, self.job.model
        model.info |= {
            "steps": clock.step,
            "epochs": round(clock.step / trainer.batches.per_epoch, 2),
            "seconds": round(clock.elapsed, 1),
            "finished": clock.fraction >= 1,
            "problem": trainer.method.problem(clock.fraction),
        }
        if self.folder:
            model.write(self.folder.path)
            closed = clock.fraction >= 1 and (with_figures or not self.job.final_figures)
            self.folder.save_checkpoint({**trainer.state_dict(), "info": model.info, "closed": closed})

    def _save_unless_in_use(self) -> None:
        try:
            self.save()
        except SparringError as error:
            if not (isinstance(error.__cause__, PermissionError) and self.clock.fraction < 1):
                raise
            logger.warning("%s The last checkpoint is kept.", error)

    def _log(self, metrics: dict[str, float]) -> None:
        own = {name: metrics[name] for name in metrics if name not in self.clock.state_dict()}
        self.job.model.info["metrics"] = own
        if self.folder:
            self.folder.log(metrics)

    def finish(self) -> Product:
        job, folder = self.job, self.folder
        try:
            with folder.mirrored_to_tensorboard() if folder and self.config["tensorboard"] else nullcontext():
                self.trainer.run("Training", self._save_unless_in_use, self._log)
        except KeyboardInterrupt:
            if folder is None:
                raise
            held = "a usable model" if folder.path == folder.home else "its earlier model until this run ends"
            raise Stopped(f"Stopped. {folder.home} holds {held}; `sparring resume {folder.home}` goes on.") from None
        if job.final_figures:
            job.model.info |= job.final_figures()
            self.save(with_figures=True)
        if folder:
            folder.working_weights.unlink(missing_ok=True)
            folder.publish()
        if folder and self.reported:
            self._report(folder)
        return job.model.cpu().eval()

    def _report(self, folder: RunFolder) -> None:
        options = ReportOptions(device=str(self.trainer.device), no_samples=self.config["no_samples"])
        try:
            write_report(
                self.config["job"], ReportRequest(folder, self.job.model, self.job.reported_samples, options, True)
            )
        except Exception as error:  # the model is the point, and it is saved
            logger.warning("The run is complete, but its report could not be written: %s", error)
