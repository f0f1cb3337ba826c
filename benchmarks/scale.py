"""Time and private memory at one and ten times the samples, on generated PNG files."""

import os
import tempfile
from pathlib import Path

import cyclopts
import numpy as np
from PIL import Image

from benchmarks.processes import watch_python


def main(*, files: int = 3000, side: int = 32) -> None:
    """Print seconds and megabytes for a first read, an epoch of `pretrain`, and `embed`.

    Args:
        files: The smaller number of files.
        side: Their width and height.
    """
    rng = np.random.default_rng(0)
    print("| Files | `check`, first read | `pretrain --epochs 1` | `embed` |\n|---|---|---|---|")
    for count in (files, 10 * files):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            data, run = folder / "data", folder / "run"
            os.environ["SPARRING_CACHE"] = str(folder / "cache")
            data.mkdir()
            for index in range(count):
                coarse = Image.fromarray(rng.integers(256, size=(4, 4, 3), dtype=np.uint8))
                coarse.resize((side, side), Image.Resampling.BICUBIC).save(data / f"{index}.png", compress_level=1)
            commands = (
                ("check", data),
                ("pretrain", data, "--out", run, "--epochs", 1, "--no-report"),
                ("embed", run, data, "--out", folder / "embeddings.npz"),
            )
            results = [watch_python("-m", "sparring", *command) for command in commands]
        cells = [f"{each.seconds:.1f} s, {each.private_megabytes:.0f} MB" for each in results]
        print(f"| {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
