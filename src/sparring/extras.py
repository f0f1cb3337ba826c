"""Importing a library that only an extra installs."""

from importlib import import_module
from typing import Any

from sparring.errors import SparringError


def need(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise SparringError(
            f'This needs {error.name or module}. In Sparring\'s source folder, run: pip install ".[{extra}]"'
        ) from error
