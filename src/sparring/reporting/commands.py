"""Commands for a user to copy, in which a path is one word whatever it holds."""

import itertools
import os
import re
import shlex
from pathlib import Path


def command(*words: str | Path) -> str:
    """A path is written from the working folder if it lies in it."""
    return " ".join(["sparring", *(_quoted(_located(word) if isinstance(word, Path) else word) for word in words)])


def unused_name(path: Path) -> Path:
    """`path`, or else the first with a number after its stem that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())


def _located(path: Path) -> str:
    path = path.absolute()
    text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return f".{os.sep}{text}" if text.startswith("-") else text


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    # For PowerShell, in which curly quotes also end a text.
    return word if re.fullmatch(r"[\w./:\\-]+", word) else "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
