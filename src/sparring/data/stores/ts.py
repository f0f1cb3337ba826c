"""The .ts format of the UEA and UCR archives: `@` settings, then a case a line, with channels parted by colons."""

from pathlib import Path

import numpy as np

from sparring.errors import SparringError


def read_ts(path: Path) -> dict[str, np.ndarray]:
    """`x` as (n, channels, time), filled with NaN after shorter cases, and `y` if there are labels."""
    settings, cases, labels = {}, [], []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if line.startswith("@"):
                name, *words = line.lower().split()
                settings[name] = words[:1] == ["true"]
            elif line and not line.startswith(("#", "%")):
                if "@data" not in settings:
                    raise SparringError("it is not a time-series .ts file, which starts with lines such as @data")
                if settings.get("@timestamps"):
                    raise SparringError("a .ts file with time stamps is not supported; save each case as a CSV")
                parts = line.split(":")
                if settings.get("@classlabel") or settings.get("@targetlabel"):
                    labels.append(parts.pop().strip())
                try:
                    cases.append([np.array(part.replace("?", "nan").split(","), np.float32) for part in parts])
                except ValueError as error:
                    raise SparringError(f"line {number}: {error}") from None
                if not parts or len(parts) != len(cases[0]):
                    raise SparringError(f"line {number} has {len(parts)} channels, but the first has {len(cases[0])}")
    if not cases:
        raise SparringError("it holds no cases")
    x = np.full(
        (len(cases), len(cases[0]), max(len(channel) for case in cases for channel in case)), np.nan, np.float32
    )
    for row, case in zip(x, cases, strict=True):
        for steps, channel in zip(row, case, strict=True):
            steps[: len(channel)] = channel
    return {"x": x} | ({"y": np.array(labels)} if labels else {})
