"""What every command shares. Each calls the verb of its name, and returns figures and how to word them."""

from collections.abc import Callable, Iterator
from typing import Any

from cyclopts import App, Parameter

Wording = Callable[[dict[str, Any]], str]
Outcome = tuple[dict[str, Any] | Iterator[dict[str, Any]], Wording, *tuple[Callable[[], None], ...]]
"""Figures or a stream of them, how to word them, and anything to do once they are printed."""
FLAGS = Parameter(name="*", consume_multiple=True)

app = App(
    name="sparring",
    help="Small, useful models from images, audio and sensor logs that nobody labelled.",
    help_format="plaintext",  # Markdown takes a quarter of the time of --help to import
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
