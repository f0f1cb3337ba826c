"""What paths say: the class, the fold, and whether a file is for training or held out."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from sparring.data.column_names import latin_words
from sparring.data.notes import some
from sparring.errors import SparringError

SPLIT_WORDS = {
    "train": "train training labelled labeled",
    "val": "val valid validation dev devel",
    "test": "test testing eval evaluation holdout heldout",
}
SPLIT_OF = {word: split for split, words in SPLIT_WORDS.items() for word in words.split()}
# Words that say what kind of thing a folder holds, and so not which class.
CONTAINER = re.compile(r"(images?|imgs?|pictures|photos|audio|wavs?|clips|sounds|data(set)?|set|split|files|samples|)")
FOLD = re.compile(r"(fold|split|shard)[ _-]?\d+", re.IGNORECASE)
UNLABELLED_FOLDERS = {"unlabelled", "unlabeled"}
_SPLIT_HINT = re.compile("train|label|val|dev|test|out", re.IGNORECASE)


def split_in(name: str) -> tuple[str | None, str]:
    """The split that a name mentions, and the rest of its words: `seg_train2` gives `train` and `seg`."""
    words = latin_words(name)
    words = [part for word in words for part in re.sub(r"^(train|test|val)(set|data|images)$", r"\1 \2", word).split()]
    named = [word for word in words if word in SPLIT_OF]
    return SPLIT_OF[named[0]] if len(named) == 1 else None, " ".join(word for word in words if word not in SPLIT_OF)


def splits_among(names: Iterable[str]) -> dict[str, str]:
    """Those of these siblings that stand for a split. `train_horn` does so only beside the likes of `test_horn`."""
    found = {name: split_in(name) for name in filter(_SPLIT_HINT.search, names)}
    partners = defaultdict(set)
    for split, rest in found.values():
        partners[rest].update([split] if split else [])
    return {
        name: split
        for name, (split, rest) in found.items()
        if split and (CONTAINER.fullmatch(rest) or len(partners[rest]) > 1)
    }


def read_paths(names: pd.Series) -> pd.DataFrame:
    """The `label`, `fold` and `split` of each path. The class is the highest other folder at which paths differ."""
    codes, distinct = pd.factorize(names)
    paths = distinct.tolist()
    folder_codes, folder_names = pd.factorize(np.array([path.rpartition("/")[0] for path in paths], object))
    folders, splits = _without_splits([name.split("/") if name else [] for name in folder_names])
    folds = [next(filter(FOLD.fullmatch, parts), None) for parts in folders]
    folders = [[part for part in parts if not FOLD.fullmatch(part)] for parts in folders]
    by_folder = pd.DataFrame({"label": _classes(folders), "fold": folds, "split": splits}, dtype=object)
    by_path = by_folder.iloc[folder_codes].reset_index(drop=True)
    if not any(splits):
        stems = [path.rpartition("/")[2].partition(".")[0] for path in paths]
        by_name = splits_among(stems)
        # Unlike a folder, a file called `test_3` is often just an experiment.
        by_path["split"] = [by_name.get(stem) for stem in stems] if "train" in by_name.values() else None
    if by_path["split"].isin(["val", "test"]).all() or not by_path["split"].isin(["val", "test"]).any():
        by_path["split"] = None
    return by_path.reindex(codes).reset_index(drop=True)


def _classes(folders: list[list[str]]) -> list[str | None]:
    for depth in range(max(map(len, folders), default=0)):
        level = [parts[depth] if len(parts) > depth else None for parts in folders]
        if len(set(level) - {None}) > 1:
            return [None if name and name.lower() in UNLABELLED_FOLDERS else name for name in level]
    return [None] * len(folders)


def _without_splits(folders: list[list[str]]) -> tuple[list[list[str]], list[str | None]]:
    """`train` is a split beside `test`, or above the classes; beside `bus` and `car` it is a class."""
    found: list[str | None] = [None] * len(folders)
    depth = 0
    while deepest := {parts[depth]: len(parts) for parts in sorted(folders, key=len) if len(parts) > depth}:
        splits = splits_among(deepest)
        if "train" not in splits.values():  # `test1` and `test2` are experiments
            splits = {name: split for name, split in splits.items() if not re.search(r"\d", name)}
        others = [
            levels for name, levels in deepest.items() if name not in splits and name.lower() not in UNLABELLED_FOLDERS
        ]
        nested = any(deepest[name] > depth + 1 for name in splits)
        paired = {"train"} < set(splits.values()) and (nested or len(others) < 2)
        if not splits or not (
            paired or len(splits) > len(others) or max(map(deepest.__getitem__, splits)) > max(others)
        ):
            depth += 1
            continue
        for number, parts in enumerate(folders):
            if len(parts) > depth and parts[depth] in splits:
                found[number] = found[number] if found[number] in ("val", "test") else splits[parts[depth]]
                wrapped = len(parts) > depth + 1 and CONTAINER.fullmatch(parts[depth + 1].lower())
                del parts[depth : depth + 1 + bool(wrapped)]
    return folders, found


def pattern_values(files: pd.Series, pattern: str, flag: str) -> pd.Series:
    """The first group, or else the match, of `pattern` in each file's name, or failing that in its path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SparringError(f"{flag} {pattern} is not a regular expression: {error}.") from error
    if files.isna().any():
        raise SparringError(f"{flag} needs file names. For arrays, give `y` and `groups` beside `x`.")
    matches = {name: compiled.search(name.rpartition("/")[2]) or compiled.search(name) for name in files.unique()}
    values = {name: (match and match[min(compiled.groups, 1)]) or None for name, match in matches.items()}
    if not any(values.values()):
        raise SparringError(f"{flag} {pattern} finds nothing in {some(values)}.")
    return files.map(values).astype(object)
