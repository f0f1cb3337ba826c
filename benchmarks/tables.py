"""`check` on tables and text with an empty cache, beside only decoding them. Both are whole processes.

python -m benchmarks.tables
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

WRITE = (
    "from benchmarks.timing.inputs import INPUTS; import pathlib, sys; INPUTS[sys.argv[1]](pathlib.Path(sys.argv[2]))"
)
ARROW = "import numpy, pyarrow.csv\nfor path in paths: pyarrow.csv.read_csv(path)"
LINES = "import numpy\nfor path in paths: path.read_text('utf-8').splitlines()"
LABELS = ["--label-column", "activity"]
CASES = {"10 million rows": (ARROW, LABELS), "100 logs": (ARROW, LABELS), "a million lines": (LINES, [])}


def cost(*arguments: str) -> tuple[float, float]:
    """Processor seconds, and the most megabytes in memory, as Linux counts them."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {arguments}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    for name, (decoding, flags) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SPARRING_CACHE"], data = str(Path(scratch, "cache")), str(Path(scratch, "data"))
            cost("-c", WRITE, name, data)  # a child would inherit this process's peak of memory
            floor = cost("-c", f"import pathlib\npaths = list(pathlib.Path({data!r}).iterdir())\n{decoding}")
            own = cost("-m", "sparring", "check", data, *flags)
            cells = f"{floor[0]:.1f} s, {floor[1]:,.0f} MB | {own[0]:.1f} s, {own[1]:,.0f} MB"
            print(f"| {name} | {cells} | {own[0] / floor[0]:.1f} |")


if __name__ == "__main__":
    main()
