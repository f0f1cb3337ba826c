"""Training speed of `--preset paper` on CIFAR-10, beside `plain_step`, the published step in plain PyTorch."""

import json
import tempfile
from pathlib import Path

import cyclopts

from benchmarks.processes import watch_python
from benchmarks.runs import part
from sparring.storage.run_folder import RunFolder

BATCH, YARDSTICK = 256, Path(__file__).with_name("plain_step.py")
OUR_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**64 - 1)}
# On a GPU, compiling and recording the CUDA graphs take the first few steps.
GPU_WARM_UP, GPU_STEPS = 21, 200


def main(data: Path, yardstick: Path = YARDSTICK, *, steps: int | None = None, device: str = "cpu") -> None:
    """Print samples a second for both. Ours includes loading the data and writing checkpoints.

    Args:
        data: The folder that holds `cifar10`.
        yardstick: A script that takes STEPS and DEVICE, and prints JSON with `samples_per_second`.
        steps: Timed steps: 3 on a CPU, and 200 on a GPU.
        device: Where both run.
    """
    on_cpu = device == "cpu"
    warm_up, steps = 1 if on_cpu else GPU_WARM_UP, steps or (3 if on_cpu else GPU_STEPS)
    speeds = {}
    arms = {"yardstick": {}, **({"yardstick, our allocator": OUR_ALLOCATOR} if on_cpu else {})}
    for name, settings in arms.items():
        watched = watch_python(yardstick, steps, device, environment=settings)
        speeds[name] = json.loads(watched.output)["samples_per_second"]
        print(f"{name}: {speeds[name]:.1f} samples/s, {watched.private_megabytes:,.0f} MB", flush=True)
    for compiled in ["off"] if on_cpu else ["off", "on"]:
        with tempfile.TemporaryDirectory() as run:
            flags = "--preset", "paper", "--steps", warm_up + steps, "--device", device, "--compile", compiled
            ours = watch_python(
                "-m", "sparring", "pretrain", part(data, "cifar10", "train"), "--out", run, "--no-report", *flags
            )
            first, *_, last = (line for line in RunFolder(Path(run)).read_log() if line["step"] >= warm_up)
        speed = BATCH * (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])
        ratios = "".join(f", {speed / theirs:.2f}x the {name}" for name, theirs in speeds.items())
        print(
            f"sparring, compile {compiled}: {speed:.1f} samples/s, {ours.private_megabytes:,.0f} MB{ratios}",
            flush=True,
        )


if __name__ == "__main__":
    cyclopts.run(main)
