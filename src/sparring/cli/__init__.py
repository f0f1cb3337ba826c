"""The `sparring` command: flags, text output and exit codes. Torch is imported only when a command runs."""

import io
import json
import logging
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import cyclopts
from cyclopts import Parameter

from sparring.cli.base import app
from sparring.cli.process import collect_seldom, keep_freed_memory
from sparring.cli.wording import printable
from sparring.errors import SparringError

_LIMITS = ("minutes", "steps", "epochs")

# Each module of this package adds its commands to `app`.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
app.meta.suppress_keyboard_interrupt = False


@app.meta.default
def _run(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    config: Path | None = None,
) -> None:
    """
    Args:
        as_json: Print the result as one JSON object.
        config: A TOML file of options, such as `minutes = 5`. Flags win over it.
    """
    if config is not None:
        app.config = file = cyclopts.config.Toml(config, must_exist=True, use_commands_as_keys=False)
        if any(token.startswith(tuple(f"--{limit}" for limit in _LIMITS)) for token in tokens):
            for limit in _LIMITS:
                file.config.pop(limit, None)
    outcome = app(tokens, exit_on_error=False, print_error=False)
    if outcome is not None and os.environ.get("RANK", "0") == "0":
        figures, describe, *afterwards = outcome
        for each in figures if isinstance(figures, Iterator) else [figures]:
            sys.stdout.write((json.dumps(each, default=str) if as_json else printable(describe(each))) + "\n")
            sys.stdout.flush()
        for call in afterwards:
            call()


class _SaidOnce(logging.Filter):
    """A command may read its data more than once, and each reading has the same notes."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return new


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main(arguments: Sequence[str] | None = None) -> None:
    keep_freed_memory()
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a redirect on Windows could not hold most scripts
    logger, handler = logging.getLogger("sparring"), logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter())
    handler.addFilter(_SaidOnce())
    logger.addHandler(handler)
    try:
        app.meta(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SparringError, cyclopts.CycloptsError, OSError) as error:
        sys.stderr.write(printable(f"Error: {error}\n"))
        sys.exit(2)
    except ModuleNotFoundError as error:
        sys.stderr.write(f"Error: This command needs {error.name}, which is not installed. Install all of Sparring.\n")
        sys.exit(2)
    except KeyboardInterrupt as stop:
        sys.stderr.write(f"{str(stop) or 'Stopped.'}\n")
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
        app.config = ()
