"""Running a command and watching its time and memory. Linux only."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Watched(NamedTuple):
    output: str
    seconds: float
    private_megabytes: float
    """The peak of resident memory that no file backs."""


def watch_python(*arguments: object, environment: dict[str, str] | None = None) -> Watched:
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, env=os.environ | (environment or {})
        )
        while process.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.01)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Watched(output.read(), time.monotonic() - started, peak / 1024)
