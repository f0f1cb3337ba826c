"""Finding the items that a table's cells name, however their paths are written."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from urllib.parse import unquote

import pandas as pd

from sparring.data.formats import File
from sparring.data.notes import some
from sparring.errors import SparringError

WINDOW_ID = re.compile(r"(.+)@(-?\d+(?:\.\d+)?)-(-?\d+(?:\.\d+)?)(?:#\d+)?", re.DOTALL)
FOREIGN = re.compile(r"/|[A-Za-z][\w+]*:/|\.\./")
UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]*$)")

Match = list[str]
"""The files that a cell could mean."""


def path_key(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell).strip()
    return posixpath.normpath(text.replace("\\", "/")) if text else ""


def _loose(key: str) -> str:
    """What survives an upload, a web address or a file system that ignores case."""
    return unquote(key).casefold().replace(" ", "_")


class Names:
    """The `file`s of a table, by any ending of their paths, with or without the extension."""

    def __init__(self, table: pd.DataFrame, files: list[File]) -> None:
        places = {file.name: file.location for file in files if file.location.replace("\\", "/").endswith(file.name)}
        self._root = next((path_key(place[: -len(name)]) + "/" for name, place in places.items()), "")
        names = table["file"].dropna().unique().tolist()
        self._exact = {path_key(name): name for name in names}
        self._paths = [(path_key(places.get(name, name)), name) for name in names]
        self._paths += [(path[:-3], name) for path, name in self._paths if path.endswith(".gz")]
        if "recording" in table:  # the files of several sensors answer to their folder, and to each other's names
            merged = {
                whole: name for whole, name in zip(table["recording"], table["file"], strict=True) if whole[-1] == "*"
            }
            self._paths += [(path_key(whole.rstrip("*/_-. ")), name) for whole, name in merged.items()]
            folders = {file.name: file.name[: file.name.rfind("/") + 1] + "*" for file in files}
            self._paths += [
                (path_key(places.get(name, name)), merged[whole])
                for name, whole in folders.items()
                if whole in merged and merged[whole] != name
            ]
        self._endings = cache(self._index)

    def _index(self, depth: int, spell: Callable[[str], str]) -> dict[str, Match]:
        found = defaultdict(list)
        for path, name in self._paths:
            ending = spell("/".join(path.split("/")[-depth:]))
            for key in {ending, posixpath.splitext(ending)[0]}:
                found[key].append(name)
        return found

    def _find(self, key: str, spell: Callable[[str], str]) -> Match:
        if key in self._exact:
            return [self._exact[key]]
        return self._endings(key.count("/") + 1, spell).get(spell(key), []) if key else []

    def _lookup(self, key: str) -> Match:
        return self._find(key, str) or self._find(key, _loose)

    def match(self, cells: list[str], folder: str = "", moved: bool = True) -> list[Match]:
        """`folder` is where the table lies within the data. With `moved`, paths may be another machine's."""
        distinct = list(dict.fromkeys(cells))
        for keys in self._spellings([path_key(cell) for cell in distinct], folder, moved):
            if any(found := list(map(self._lookup, keys))):
                by_cell = dict(zip(distinct, found, strict=True))
                return [by_cell[cell] for cell in cells]
        return [[] for _ in cells]

    def _spellings(self, keys: list[str], folder: str, moved: bool) -> Iterator[list[str]]:
        """All rows are shortened alike, or a file that is absent would pass for its namesake in another folder."""
        within = [posixpath.normpath(f"{folder}/{key}") for key in keys] if folder else keys
        yield [near if key and self._lookup(near) else key for near, key in zip(within, keys, strict=True)]
        if moved:
            keys = [unquote(re.sub(r"\?(d=|.*)", lambda query: "/" * (query[1] == "d="), key)) for key in keys]
            for depth in range(min(max((key.count("/") for key in keys), default=0), 12), 1, -1):
                yield ["/".join(key.split("/")[-depth:]) for key in keys]
            flat = not any("/" in name for name in self._exact)
            if flat or any(FOREIGN.match(key) for key in keys):
                yield [posixpath.basename(key) for key in keys]
            if any(UPLOAD_PREFIX.search("/" + key) for key in keys):
                yield [posixpath.basename(UPLOAD_PREFIX.sub("", "/" + key)) for key in keys]

    def folder_of(self, table: File) -> str:
        """Where a table lies within the data, or nothing if it lies elsewhere."""
        place = path_key(str(table.path.absolute()))
        if self._root and place.startswith(self._root):
            return posixpath.dirname(place.removeprefix(self._root))
        return posixpath.dirname(table.name)

    def after(self, table: File) -> Match:
        """The recording that a table is named after, as `site.Table.1.selections.txt` is after `site.wav`."""
        parts = path_key(table.name).split("/")
        base = parts[-1]
        for end in reversed([mark.start() for mark in re.finditer(r"[._ -]", base)]):
            for start in range(len(parts)):
                if found := self._lookup("/".join([*parts[start:-1], base[:end]])):
                    return found
        return []


def only(match: Match, cell: str) -> str | None:
    if len(set(match)) > 1:
        raise SparringError(f"{cell} could mean {some(match)}; write its folder too")
    return match[0] if match else None
