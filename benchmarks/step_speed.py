"""Training speed of `--preset paper` on CIFAR-10, beside another implementation of the published step."""

import json
import tempfile
from pathlib import Path

import cyclopts

from benchmarks.processes import watch_python

BATCH = 256


def main(data: Path, yardstick: Path, *, steps: int = 3, device: str = "cpu") -> None:
    """Print samples a second for both. Ours includes loading the data and writing checkpoints.

    Args:
        data: The folder that holds `cifar10`.
        yardstick: A script that takes STEPS and DEVICE, and prints JSON with `samples_per_second`.
        steps: Timed steps.
        device: Where both run.
    """
    theirs = watch_python(yardstick, steps, device)
    with tempfile.TemporaryDirectory() as run:
        flags = "--out", run, "--preset", "paper", "--steps", steps + 1, "--device", device
        ours = watch_python("-m", "sparring", "pretrain", data / "cifar10" / "train", *flags)
        # The first step is a warm-up on both sides.
        first, *_, last = map(json.loads, (Path(run) / "metrics.jsonl").read_text().splitlines())
    our_speed = BATCH * (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])
    their_speed = json.loads(theirs.output)["samples_per_second"]
    print(f"yardstick  {their_speed:.1f} samples/s, {theirs.private_megabytes:,.0f} MB")
    print(f"sparring   {our_speed:.1f} samples/s, {ours.private_megabytes:,.0f} MB: {our_speed / their_speed:.2f}x")


if __name__ == "__main__":
    cyclopts.run(main)
