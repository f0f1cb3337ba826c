"""What a feature's page is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sparring.data import Samples
from sparring.reporting.options import ReportOptions
from sparring.storage.run_folder import RunFolder


@dataclass
class ReportRequest:
    folder: RunFolder
    model: Any
    samples: Samples | None
    options: ReportOptions
    quick: bool = False
    """Whether it closes a run, which waits for it."""

    @cached_property
    def log(self) -> list[dict[str, float]]:
        return self.folder.read_log()

    @property
    def with_samples(self) -> bool:
        return not self.options.no_samples

    @property
    def title(self) -> str:
        return f"Sparring report: {self.folder.path.absolute().name}" if self.with_samples else "Sparring report"
