"""The `dagan` command."""

import time
from pathlib import Path
from typing import Annotated

import sparring
from sparring.augmenting.options import DaganOptions
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app


@app.command(sort_key=12.5)
def dagan(data: Path, /, *, out: Path, options: Annotated[DaganOptions, FLAGS] = DaganOptions()) -> Outcome:
    """Learn from the labelled classes of DATA to make new samples of any class, for `train --dagan OUT`."""
    started = time.monotonic()
    return {"out": out, **sparring.dagan(data, out, started=started, **vars(options)).info}, wording.run
