"""What an exported network costs for one window."""

import json
import tempfile
import timeit
from pathlib import Path

import numpy as np

from sparring.runtime.network import open_session

_TIMED_SECONDS, _MOST_CALLS = 0.1, 200


def latency(network: bytes, window: np.ndarray) -> float:
    """Seconds on one core of this machine."""
    session = open_session(network, threads=1)
    timer = timeit.Timer(lambda: session.run(None, {"input": window}))
    calls = int(np.clip(_TIMED_SECONDS / min(timer.repeat(2, 1)), 1, _MOST_CALLS))
    return float(np.median(timer.repeat(calls, 1)))


def working_memory(network: bytes, window: np.ndarray) -> int:
    """The bytes of the weights as they are run, and of the largest step's inputs and outputs."""
    with tempfile.TemporaryDirectory() as folder:
        optimised, profile = Path(folder, "optimised.onnx"), Path(folder, "profile")
        settings = {"optimized_model_filepath": str(optimised), "profile_file_prefix": str(profile)}
        session = open_session(network, threads=1, enable_profiling=True, **settings)
        session.run(None, {"input": window})
        steps = [event.get("args", {}) for event in json.loads(Path(session.end_profiling()).read_bytes())]
        largest = max(int(step.get("activation_size", 0)) + int(step.get("output_size", 0)) for step in steps)
        return optimised.stat().st_size + largest
