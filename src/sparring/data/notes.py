"""What a reader skipped or changed, gathered so that a thousand files give one line."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sparring.errors import SparringError


def some(names: Iterable[object], most: int = 3) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    shown = ", ".join(str(name)[:120] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


@dataclass
class Notes:
    skipped: list[tuple[str, str]] = field(default_factory=list)
    topics: dict[str, list[str]] = field(default_factory=dict)

    def skip(self, file: str, reason: str) -> None:
        self.skipped.append((file, reason))

    def note(self, topic: str, *subjects: str) -> None:
        self.topics.setdefault(topic, []).extend(subjects)

    def include(self, stored: dict[str, Any]) -> None:
        """Add notes that were stored with `vars`."""
        for file, reason in stored["skipped"]:
            self.skip(file, reason)
        for topic, subjects in stored["topics"].items():
            self.note(topic, *subjects)

    def notes(self) -> list[str]:
        return [
            f"{topic}: {some(dict.fromkeys(subjects))}" if subjects else topic
            for topic, subjects in self.topics.items()
        ]

    def refuse_if_mostly_skipped(self, read: int) -> None:
        if read and read >= len(self.skipped):
            return
        causes = "; ".join(f"{file}: {reason}" for file, reason in self.skipped[:3])
        total = read + len(self.skipped)
        if total > 1:
            causes = f"{len(self.skipped)} of {total} inputs cannot be used. {causes}"
        raise SparringError(causes or "The data holds no samples.")
