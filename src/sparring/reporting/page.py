"""The parts of a page. Everything in them is plain text or a `data:` address, and is escaped when written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sparring.storage.files import replacing


@dataclass(frozen=True)
class Plot:
    address: str
    description: str


@dataclass(frozen=True)
class Cell:
    """A sample: its picture, and perhaps its sound."""

    picture: str
    caption: str = ""
    sound: str | None = None


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    plots: Sequence[Plot] = ()
    table: Sequence[Sequence[Any]] = ()
    """Its first row is the header."""
    groups: Sequence[Sequence[Cell]] = ()
    """Cells that stay side by side."""


@dataclass(frozen=True)
class Score:
    value: str
    interval: str
    caption: str


@dataclass(frozen=True)
class Verdict:
    level: Literal["good", "unsure", "bad"]
    headline: str
    reasons: Sequence[str] = ()
    score: Score | None = None


@dataclass(frozen=True)
class Step:
    """Something to do next."""

    text: str
    command: str


@dataclass(frozen=True)
class Page:
    title: str
    verdict: Verdict
    sections: list[Section] = field(default_factory=list)
    steps: Sequence[Step] = ()

    def write(self, path: Path) -> None:
        import jinja2

        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
        with replacing(path) as partial:
            partial.write_text(pages.get_template("page.html").render(page=self), "utf-8", "backslashreplace")
