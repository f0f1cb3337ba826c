"""What the page knows and does. An action only writes the labels; `think` does the slow work, apart from it."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import sklearn.manifold  # noqa: F401 - for the map; importing it behind the page would hold up the first labels

from sparring.analysis.neighbours import flat_map, most_alike
from sparring.analysis.space import Space, unit_rows
from sparring.data import Samples
from sparring.data.annotations.matching import path_key
from sparring.data.draws import seeded_rows
from sparring.data.notes import Notes
from sparring.data.targets import alike_merged
from sparring.data.values import as_text
from sparring.errors import SparringError
from sparring.labelling.agenda import Agenda
from sparring.labelling.choosing import Chooser
from sparring.labelling.learner import FEWEST_CHECKS, Accuracy, Learner
from sparring.labelling.previews import previews_of
from sparring.labelling.store import Change, Store
from sparring.model import Model
from sparring.tasks.labels import UNLABELLED

Json = dict[str, Any]

_ALIKE = 23
_LANDMARKS, _MOST_DOTS = 1000, 3000
_LONGEST_NAME = 100


class Session:
    def __init__(
        self, model: Model, samples: Samples, embeddings: np.ndarray, store: Store, names: Sequence[str] = ()
    ) -> None:
        table = samples.table()
        self.store, self.kind, self.ids = store, samples.spec.kind, table["id"].astype(str).tolist()
        self.chooser = Chooser(Space.of(embeddings), table)
        self.learner = Learner(model, samples, embeddings, self.chooser)
        self.previews = previews_of(samples, self.chooser.timeline)
        self.lock, self.stale = threading.RLock(), threading.Event()
        """`stale` is set while there is something to `think` about."""
        self.names: list[str] = []
        self.classes = np.full(len(table), UNLABELLED)
        """Each sample's label, as an index of `names`."""
        self.accuracy: Accuracy | None = None
        self._rows = {path_key(name): row for row, name in enumerate(self.ids)}
        self._labels: dict[str, str] = {}
        self._guesses, self._places = self.classes.copy(), np.zeros((0, 2))
        listed = [self._rows[name] for name, label in store.labels.items() if not label and name in self._rows]
        self._agenda, self._version = Agenda(self.chooser, listed), 0
        self._dots = seeded_rows(len(table), _MOST_DOTS)
        self._units = unit_rows(self.chooser.space.components)
        for name in names:
            self.add_class(name)
        self._take_in()
        self._agenda.plan(self.classes)
        self.stale.set()

    def state(self, version: int | None = None) -> Json:
        """Only its version, if the page has that one."""
        with self.lock:
            self.store.refresh()
            self._take_in()
            if version == self._version:
                return {"version": version}
            counts = np.bincount(self.classes[self.classes != UNLABELLED], minlength=len(self.names))
            return {
                "version": self._version,
                "kind": self.kind,
                "total": len(self.ids),
                "classes": [
                    {"name": name, "count": int(count)} for name, count in zip(self.names, counts, strict=True)
                ],
                "next": [self.sample(row) | {"check": check} for row, check in self._agenda.upcoming()],
                "accuracy": self.accuracy and asdict(self.accuracy),
                "checks_needed": max(FEWEST_CHECKS - len(self._agenda.checks()), 0),
                "restored": self.store.restored,
                "mapped": bool(len(self._places)),
                "dots": {"guesses": self._guesses[self._dots].tolist(), "labelled": self._labelled_dots()},
            }

    def sample(self, row: int) -> Json:
        label, guess = (
            self.names[index] if index != UNLABELLED else "" for index in (self.classes[row], self._guesses[row])
        )
        place = self._places[row].round(3).tolist() if len(self._places) else None
        return {"row": row, "id": self.ids[row], "label": label, "guess": guess, "place": place} | self.previews.facts(
            row
        )

    def map(self) -> Json:
        return {
            "rows": self._dots.tolist(),
            "places": self._places[self._dots].round(3).tolist() if len(self._places) else [],
        }

    def alike(self, row: int) -> list[Json]:
        """The sample, and then those most like it that are neither labelled nor skipped."""
        with self.lock:
            barred = self._agenda.touched | self._agenda.skipped | self.chooser.timeline.touched_by(np.array([row]))
            rows = self.chooser.timeline.apart(np.argsort(-(self._units @ self._units[row])), _ALIKE, barred)
            return [self.sample(each) for each in (row, *rows.tolist())]

    def add_class(self, name: str) -> str:
        """Return the name as the labels file will give it back, or the class that it is another spelling of."""
        text = as_text(name)
        if text is None or text == "-1":
            raise SparringError(f"In a labels file, '{name}' means no label. Choose another name.")
        if ";" in text or len(text) > _LONGEST_NAME:
            raise SparringError(f"A class name has at most {_LONGEST_NAME} characters, and no ';', which parts tags.")
        with self.lock:
            index = self._index(text)
            return self.names[index]

    def label(self, changes: Sequence[tuple[int, str, str]], like: int | None = None) -> list[int]:
        """Each change is a row, the label that the page saw, and the new one; "" is none. Return the rows changed."""
        example = None if like is None else path_key(self.ids[like])
        with self.lock:
            self._take_in()
            wanted = [
                Change(self.ids[row], self._as_written(row, was), label and self.add_class(label), example)
                for row, was, label in changes
            ]
            made = self.store.change(wanted)
            if made:
                self._agenda.turns += 1 if made[0].after else -1
            self._take_in()
            return [self._rows[change.id] for change in made]

    def skip(self, row: int, skipped: bool) -> None:
        with self.lock:
            self._agenda.skipped[row] = skipped
            self._publish()
            self.stale.set()

    def think(self) -> None:
        """Bring the suggestions, the guesses and the accuracy up to date, and publish each as it is ready."""
        self.stale.clear()
        self._agenda.plan(self.classes.copy())
        with self.lock:
            self._publish()
            classes, checks, examples = self.classes.copy(), self._agenda.checks(), np.arange(len(self.ids))
            for change in self.store.journal:
                if change.id in self._rows:
                    examples[self._rows[change.id]] = self._rows.get(change.like or "", self._rows[change.id])
        self._publish(_guesses=self.learner.guesses(classes))
        if not len(self._places):
            self._publish(_places=_map_places(self.chooser.space))
        self._publish(accuracy=self.learner.accuracy(classes, checks, examples))

    def _labelled_dots(self) -> list[tuple[float, float, int]]:
        rows = np.flatnonzero(self.classes[: len(self._places)] != UNLABELLED)
        rows = rows[seeded_rows(len(rows), _MOST_DOTS)]
        return list(zip(*self._places[rows].round(3).T.tolist(), self.classes[rows].tolist(), strict=True))

    def _publish(self, **parts: Any) -> None:
        with self.lock:
            vars(self).update(parts, _version=self._version + 1)

    def _index(self, name: str) -> int:
        """Spellings are one class where `--labels` reads them as one."""
        if name in self.names:
            return self.names.index(name)
        as_read = alike_merged([*self.names, name], np.arange(len(self.names) + 1), Notes())
        if (index := as_read.index(as_read[-1])) == len(self.names):
            self._publish(names=[*self.names, name])
        return index

    def _as_written(self, row: int, label: str) -> str:
        """The file may spell a class in several ways."""
        same = self.classes[row] != UNLABELLED and self.names[self.classes[row]] == label
        return self.store.labels.get(path_key(self.ids[row]), "") if same else label

    def _take_in(self) -> None:
        """Follow the store."""
        labels, before = self.store.labels, self._labels
        if labels is before:
            return
        changed = [name for name, label in labels.items() if label != before.get(name, "")]
        changed = [name for name in (*changed, *(before.keys() - labels.keys())) if name in self._rows]
        rows = np.array([self._rows[name] for name in changed], np.int64)
        indices = {label: self._index(label) for label in dict.fromkeys(map(labels.get, changed)) if label}
        self.classes[rows] = [indices.get(labels.get(name, ""), UNLABELLED) for name in changed]
        self._agenda.follow(self.classes != UNLABELLED)
        self._publish(_labels=labels)
        self.stale.set()


def _map_places(space: Space) -> np.ndarray:
    """In the unit square. Only some samples are laid out; each of the others lies beside the one most like it."""
    landmarks = seeded_rows(len(space), _LANDMARKS)
    places = flat_map(space.components[landmarks], quick=False)[0]
    places = (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-9)
    units = unit_rows(space.components)
    beside = np.random.default_rng(0).normal(0, 0.012, (len(space), 2))
    beside[landmarks] = 0
    return (places[most_alike(units, units[landmarks], 1)[1][:, 0]] + beside).clip(0, 1)
