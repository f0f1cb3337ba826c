"""What exported models are like in use.

python -m benchmarks.exported answers MODEL TRAIN TEST WORK   the same class as PyTorch, in float32 and int8
python -m benchmarks.exported start MODEL.onnx FILE           time and memory to the command's first answer
python -m benchmarks.exported day MODEL.onnx                  a day of sensor rows through a stream
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import sparring
from sparring.runtime import Predictor


def answers(model: str, train: str, test: str, work: str) -> dict[str, object]:
    expected, figures, calls = sparring.predict(model, test), {}, {}
    for name, options in {"float32": {}, "int8": {"int8": True, "data": train}}.items():
        size = sparring.export(model, file := Path(work, f"{name}.onnx"), overwrite=True, **options)["bytes"]
        found, network = sparring.predict(file, test), Predictor(file, threads=1).network
        same = {column: round(100 * (found[column] == expected[column]).mean(), 2) for column in ("class", "unknown")}
        accuracy = round(100 * (found["class"] == found["label"])[found["label"].notna()].mean(), 2)
        figures[name] = {"kilobytes": size // 1000, "same": same, "accuracy": accuracy}
        calls[name] = lambda network=network: network.run(np.ones((1, *network.spec.shape), np.float32))
    turns = [[timeit.timeit(call, timer=time.thread_time, number=5) for call in calls.values()] for _ in range(20)]
    slow, fast = np.median(turns, axis=0)
    return {"samples": len(expected), **figures, "int8_speed": round(slow / fast, 2)}


def start(model: str, file: str) -> dict[str, object]:
    """The best of five, each with an empty cache. `processor_seconds` holds on a busy machine too."""
    runs = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as cache:
            started, command = time.monotonic(), [sys.executable, "-m", "sparring", "predict", model, file]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"SPARRING_CACHE": cache})
            _, failed, used = os.wait4(child.pid, 0)
        assert not failed
        runs.append((time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000))
    return dict(zip(("seconds", "processor_seconds", "megabytes"), np.min(runs, axis=0).round(2), strict=True))


def day(model: str) -> dict[str, object]:
    """Rows at 104 Hz, in chunks of ten seconds."""
    predictor, rng, megabytes, count, drift = Predictor(model, threads=1), np.random.default_rng(0), [], 0, 0.0
    spec, stream = predictor.spec, predictor.stream(rate=104)
    for _ in range(24):
        for _ in range(360):
            for answer in stream.push(rng.normal(spec.mean, spec.std, (1040, len(spec.mean)))):
                drift, count = max(drift, abs(answer["start"] - count * spec.hop / spec.rate)), count + 1
        megabytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
    return {"windows": count, "drift_seconds": drift, "megabytes_after_1_and_24_hours": megabytes[::23]}


if __name__ == "__main__":
    measures = {each.__name__: each for each in (answers, start, day)}
    if len(sys.argv) < 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    print(json.dumps(measures[sys.argv[1]](*sys.argv[2:])))
