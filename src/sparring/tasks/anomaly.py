"""Learning what is normal, from normal data alone. The model's novelty is the whole answer."""

import logging
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.data.notes import some
from sparring.errors import SparringError
from sparring.runtime.decoding import Columns
from sparring.tasks.choices import percent
from sparring.tasks.labels import UNKNOWN_CLASS, UNLABELLED, class_indices, name_indices, require_labels
from sparring.tasks.task import Figures, Task

logger = logging.getLogger("sparring")

_NORMAL = re.compile(r"normal|good|ok|okay|healthy|nominal|intact|pass(ed)?|(anomaly|fault).?free|no.?fault|false|no")
_ANOMALOUS = re.compile(
    r"anomal\w*|abnormal|outlier|fault[sy]?|fail\w*|defect\w*|bad|broken|damaged|crack\w*|attack|error|ng|nok|true|yes"
)


def auroc(positive: np.ndarray, scores: np.ndarray) -> float:
    from sklearn.metrics import roc_auc_score

    return round(100 * float(roc_auc_score(positive, np.nan_to_num(scores))), 2)


def _evidently_normal(present: list[Any]) -> list[Any] | None:
    """The labels that are normal by their names, which may be none of them. `None` if the names do not say."""
    names = [str(label).casefold() for label in present]
    if set(names) in ({"0"}, {"0", "1"}, {"1", "-1"}):  # a flag, or scikit-learn's inlier and outlier
        return [present[names.index("0" if "0" in names else "1")]]
    if normal := [label for label, name in zip(present, names, strict=True) if _NORMAL.fullmatch(name)]:
        return normal
    others = [label for label, name in zip(present, names, strict=True) if not _ANOMALOUS.fullmatch(name)]
    return others if len(others) < len(present) else None


class Anomaly(Task):
    """A target is 0 for normal, 1 for an anomaly, or `UNLABELLED`. The fact `normal` lists the normal labels."""

    kind, output_name, explains = "anomaly", "novelty", True
    gives = "an anomaly score"
    score_name, score_title = "auroc", "AUROC"

    @classmethod
    def of(cls, samples: Samples, normal: Sequence[str] = ()) -> Self:
        present = sorted(samples.table()["label"].dropna().unique().tolist())
        if missing := [name for name, at in zip(normal, name_indices(list(normal), present), strict=True) if at < 0]:
            raise SparringError(f"--normal names '{missing[0]}', but the labels are: {some(present, 10) or 'none'}.")
        evident = list(normal) or _evidently_normal(present)
        chosen = present if evident is None else evident
        if not normal and (len(present) > 1 or chosen != present):
            named = some(chosen, 5) or "only what has no label"
            logger.warning("Taken as normal: %s. If that is wrong, name the normal labels with --normal.", named)
        return cls(facts={"normal": chosen})

    def targets(self, samples: Samples, required: bool = False, option: str = "--labels") -> np.ndarray:
        labels, known = samples.table()["label"], self.facts.get("normal", [])
        present = labels.dropna().unique().tolist()
        if required:
            require_labels(labels, option)
        normal = known if (name_indices(present, known) >= 0).any() else _evidently_normal(present)
        if normal is None and present and not known:
            raise SparringError(f"Say which labels are normal, with --normal. They are: {some(sorted(present), 10)}.")
        odd = class_indices(labels, normal or []) == UNKNOWN_CLASS
        # Where only the anomalies are marked, the rest is normal.
        return np.where(pd.isna(labels) & (normal != []), UNLABELLED, odd)

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        return targets != UNLABELLED

    def learnable(self, targets: np.ndarray) -> np.ndarray:
        return targets != 1

    def merits(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each sample's influence on the AUROC, as in DeLong's test. Without both kinds there is none."""
        odd, ranks = targets == 1, pd.Series(outputs).rank().to_numpy()
        if odd.all() or not odd.any():
            return np.full(len(targets), np.nan)
        others = np.where(odd, (~odd).sum(), odd.sum())
        below = (ranks - pd.Series(outputs).groupby(odd).rank().to_numpy()) / others
        right, area = np.where(odd, below, 1 - below), below[odd].mean()
        return area + (right - area) * len(odd) / (len(odd) - others)

    def shown(self, score: float) -> str:
        return f"{score:.1f}"

    def scores(self, columns: Columns, samples: Samples, items: np.ndarray) -> Figures:
        odd, alarms = self.targets(samples)[items] == 1, columns["unknown"]
        return {
            "f1": percent(2 * (odd & alarms).sum() / (odd.sum() + alarms.sum())) if odd.any() else None,
            "detected": percent(alarms[odd].mean()) if odd.any() else None,
            "false_alarms": None if odd.all() else percent(alarms[~odd].mean()),
            "anomalies": int(odd.sum()),
        }

    @staticmethod
    def summary(scores: Figures) -> list[str]:
        if not scores["anomalies"]:
            return ["No sample is labelled as an anomaly, so how many it would catch is unknown."]
        return [f"It caught {scores['detected']:.1f}% of {scores['anomalies']:,} anomalies; F1 {scores['f1']:.1f}."]
