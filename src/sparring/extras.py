"""Importing a library that only an extra installs."""

import os
from importlib import import_module
from typing import Any

from sparring.errors import SparringError

# Unless told otherwise before they are imported, these libraries report their use to their makers.
_TELEMETRY_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


def need(module: str, extra: str) -> Any:
    for switch in _TELEMETRY_SWITCHES:
        os.environ.setdefault(switch, "1")
    try:
        return import_module(module)
    except ImportError as error:
        raise SparringError(f'This needs {error.name or module}. Run: pip install "sparring[{extra}]"') from error
