"""The labels file of a page, which a spreadsheet or another page may be changing too.

Each change is written to the file as it is now. A journal beside it remembers what the page wrote, since a
spreadsheet that was opened earlier saves the file without the labels that came since.
"""

import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sparring.data.annotations.matching import path_key
from sparring.labelling.sheet import Sheet, locked

_SECONDS_TO_SETTLE = 0.1


class Change(NamedTuple):
    id: str
    before: str | None
    """None if the file had no row for it."""
    after: str
    like: str | None = None
    """The id of the example that it was labelled together with."""


class Store:
    def __init__(self, path: Path) -> None:
        self.path, self._journal_path = path, path.resolve().with_name(f".{path.resolve().name}.journal")
        self.labels: dict[str, str] = {}
        """By `path_key` of the id."""
        self.journal: list[Change] = []
        self.restored = 0
        """How many labels were put back so far."""
        self._seen: object = None
        if not path.exists():  # removing the file is how to start again
            self._journal_path.unlink(missing_ok=True)
        self.refresh()

    def refresh(self) -> None:
        """Take in what others have saved."""
        if self._stamp() != self._seen:
            with locked(self.path):
                self._read()

    def change(self, wanted: Iterable[Change]) -> list[Change]:
        """Make those of the changes whose `before` is still the label, or lack of one, and return them."""
        with locked(self.path):
            self._read()
            made = [
                change._replace(id=path_key(change.id), before=before)
                for change in wanted
                if ((before := self._sheet.label(change.id)) or "") == (change.before or "") != change.after
            ]
            if made:
                self._write(made)
        return made

    def _stamp(self) -> object:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return "missing"

    def _read(self) -> None:
        if (stamp := self._stamp()) == self._seen:
            return
        while self._seen and stamp != self._seen:  # another program may be halfway through saving it
            time.sleep(_SECONDS_TO_SETTLE)
            self._seen, stamp = stamp, self._stamp()
        self._seen = None
        self._sheet, self.journal = Sheet(self.path), self._read_journal()
        self.labels, self._seen = self._sheet.labels(), stamp
        lost = dropped(self.journal, self.labels)
        last = {change.id: change.after for change in self.journal}
        removed = [name for name, label in last.items() if label and not self.labels.get(name) and name not in lost]
        self._append([Change(name, last[name], "") for name in removed])
        if lost or stamp == "missing":
            self._write(list(lost.values()))
            self.restored += len(lost)

    def _write(self, changes: list[Change]) -> None:
        self._seen = None  # if the write fails, the sheet in memory is not the file
        for change in changes:
            self._sheet.put(change.id, change.after)
        self._sheet.write()
        self._seen, self.labels = self._stamp(), self.labels | {change.id: change.after for change in changes}
        self._append(changes)

    def _read_journal(self) -> list[Change]:
        changes = []
        for line in self._journal_path.read_bytes().splitlines() if self._journal_path.exists() else ():
            with suppress(ValueError, TypeError):  # cut short by a kill
                changes.append(Change(*json.loads(line)))
        return changes

    def _append(self, changes: list[Change]) -> None:
        if changes:
            with self._journal_path.open("a", encoding="ascii") as file:
                file.writelines("\n" + json.dumps(change) for change in changes)
                file.flush()
                os.fsync(file.fileno())
            self.journal += changes


def dropped(journal: Sequence[Change], labels: dict[str, str]) -> dict[str, Change]:
    """The labels that the file lacks because it was saved from a copy older than they are.

    That copy is at least as new as the last label that the file has. An earlier one that it lacks was removed
    on purpose, and a label that it has is never replaced.
    """
    first_given = {(change.id, change.after): place for place, change in reversed(list(enumerate(journal)))}
    kept = max(
        (place for (name, label), place in first_given.items() if label and labels.get(name) == label), default=-1
    )
    since = journal[kept + 1 :]
    in_copy = {change.id: change.before for change in reversed(since)}
    latest = {change.id: change for change in since}
    return {
        name: change._replace(before=in_copy[name])
        for name, change in latest.items()
        if change.after and not labels.get(name) and labels.get(name) == in_copy[name]
    }
